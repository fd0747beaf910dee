"""Finding a picture within the frame, margin or bars that a plotting tool, a scan or a video has put round it.

Left there, the picture's own edge would be the largest outline.
"""

import numpy as np
from PIL import Image

from simcore.recognition.outlines.defects import in_single_precision, mended
from simcore.recognition.outlines.levels import SOFT, above_background, border, smoothed
from simcore.recognition.outlines.segmentation import outlines_of

Box = tuple[int, int, int, int]  # left, top, right and bottom, as Pillow crops
_LEAST_SHARE, _LEAST_SIDE = 1 / 6, 16  # of the file's pixels that a picture fills, and of its own
_LINE = 8  # pixels of the picture's edge that may be a drawn line, or blurred
_SKETCH = 64  # the side at which a picture is looked over


def picture_box(grey: np.ndarray, tolerance: int) -> Box | None:
    """An upright rectangle on a flat margin is a picture if an object lies within it, and else is the object itself.

    Levels within `tolerance` of each other count as flat.
    """
    edges = [edge.tolist() for edge in (grey[0], grey[-1], grey[:, 0], grey[:, -1])]
    for margin in dict.fromkeys(edge[len(edge) // 2] for edge in edges if max(edge) - min(edge) <= tolerance):
        is_in = np.abs(grey - np.float32(margin)) > tolerance if tolerance else grey != margin
        if (box := _rectangle(is_in)) is None:
            continue
        left, top, right, bottom = box
        is_mask = margin <= tolerance and np.median(grey[is_in]) >= grey.max() - tolerance
        if is_mask and (min(left, top) > _LINE or not border(is_in[None, top:bottom, left:right]).all()):
            continue  # a mask of a plate with a hole is far likelier than a white picture in black
        line = _line_width(grey[top:bottom, left:right])
        left, top, right, bottom = left + line, top + line, right - line, bottom - line
        if _holds_an_object(grey[top:bottom, left:right], tolerance):
            return left, top, right, bottom
    return None


def _span(counts: np.ndarray) -> tuple[int, int]:
    """From the first full line to past the last, in the largest run. Labels and a colour bar lie in others."""
    run = np.cumsum(counts == 0)
    own = np.where(run == np.bincount(run, counts).argmax(), counts, 0)
    full = np.flatnonzero(own >= 0.9 * own.max())
    return int(full[0]), int(full[-1]) + 1


def _rectangle(is_in: np.ndarray) -> Box | None:
    left, right = _span(is_in.sum(axis=0, dtype=np.uint16))
    top, bottom = _span(is_in[:, left:right].sum(axis=1, dtype=np.uint16))
    inner = is_in[None, top:bottom, left:right]
    if min(inner.shape[1:]) < _LEAST_SIDE or not _LEAST_SHARE * is_in.size <= inner.size < is_in.size:
        return None
    outside = border(np.pad(is_in, 3)[None, top : bottom + 6, left : right + 6])
    return (left, top, right, bottom) if border(inner).mean() > 0.75 and outside.mean() < 0.2 else None


def _line_width(picture: np.ndarray) -> int:
    """How many of its outer rings are unlike one that lies further in."""
    height, width = picture.shape
    rings = [
        border(picture[None, n : height - n, n : width - n]) for n in range(min(_LINE, height // 8, width // 8) + 1)
    ]
    level = np.median(rings[-1])
    unlike = np.array([np.abs(ring - level).mean() for ring in rings])
    return int(np.flatnonzero(unlike > 2 * unlike[-1]).max(initial=-1)) + 1


def _holds_an_object(picture: np.ndarray, tolerance: int) -> bool:
    """A shaded face or a highlight runs from side to side, and a blurred rectangle fills itself. An object does not."""
    levels = mended(picture[None])
    levels = levels if tolerance else in_single_precision(levels)  # a tolerance is in the picture's own units
    small = Image.fromarray(levels[0].astype(np.float32)).resize((_SKETCH, _SKETCH), Image.Resampling.BOX)
    soft = smoothed(above_background(np.asarray(small)[None]), SOFT)[0]
    is_object = soft > soft.max() / 2
    runs_across = any(lines[2].any() and lines[-3].any() for lines in (is_object, is_object.T))
    if soft.max() <= tolerance / 4 or runs_across or is_object.mean() > 0.6:
        return False
    return bool(outlines_of([picture]).found[0])
