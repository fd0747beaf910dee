"""What COCO says of each object in a frame: its box, its mask and its flags."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from simcore.store.exports.request import Channel, Request

_REACH = 3  # point-spread deviations from an object's centre to its box's edge


def arrays_needed(request: Request) -> list[str]:
    """The arrays that `annotations` reads."""
    data = request.dataset
    resolved = ["truth/bounds", "truth/pixel"] * data.manifest.layout.may_be_resolved
    masks = ["truth/mask", "chip_origin"] * ("truth/mask" in data.names)
    return ["label", "measured/pixel", request.pixel, *data.flags, *resolved, *masks]


def annotations(request: Request, channel: Channel, frame: int) -> Iterator[dict[str, Any]]:
    """One for each object that the frame sees. COCO counts from the corner of the first pixel, and x comes first."""
    item, view, band = channel.item, channel.view, channel.band
    size = request.size("row"), request.size("col")
    reach = max(_REACH * request.dataset.recipe["sensor"]["psf_sigma"], 1)
    flags = {name.partition("/")[2]: item[name][:, view, band, frame].tolist() for name in request.dataset.flags}
    pixel = item[request.pixel][:, view, frame].astype(float)
    outline = np.zeros((len(pixel), 4))  # from the object's centre
    if "truth/bounds" in item:
        outline = item["truth/bounds"][:, view, frame] - np.tile(item["truth/pixel"][:, view, frame], 2)
    edges = np.minimum(outline[:, :2], -reach), np.maximum(outline[:, 2:], reach)
    low, high = (np.clip(pixel + edge + 0.5, 0, size)[:, ::-1] for edge in edges)
    is_seen = ~np.isnan(item["measured/pixel"][:, view, frame, 0])
    for place, box in enumerate(np.hstack([low, high - low]).round(4).tolist()):
        if not (is_seen[place] and box[2] > 0 and box[3] > 0):
            continue
        entry = {"object": place, "category_id": int(item["label"][place]) + 1, "iscrowd": 0, "bbox": box}
        entry |= {name: values[place] for name, values in flags.items()}
        if "truth/mask" in item and _chip_holds(item, (place, view, frame), size):
            origin = item["chip_origin"][place, view, frame]
            runs = _mask_runs(item["truth/mask"][place, view, band, frame], origin, size)
        elif (np.abs(outline[place]) <= 0.5).all():
            row, col = (min(max(round(at), 0), side - 1) for at, side in zip(pixel[place].tolist(), size, strict=True))
            runs = [before := col * size[0] + row, 1, math.prod(size) - before - 1]
        else:
            yield entry | {"area": math.prod(box[2:]), "segmentation": []}
            continue
        yield entry | {"area": sum(runs[1::2]), "segmentation": {"size": size, "counts": runs}}


def _chip_holds(item: dict[str, np.ndarray], index: tuple[int, int, int], size: tuple[int, int]) -> bool:
    """Whether an object's chip has every pixel of the frame whose centre is within the object's bounds."""
    bounds, origin = item["truth/bounds"][index].reshape(2, 2), item["chip_origin"][index]
    first, last = np.maximum(np.ceil(bounds[0]), 0), np.minimum(np.floor(bounds[1]), np.subtract(size, 1))
    return bool((origin <= first).all() and (last < origin + item["truth/mask"].shape[-2:]).all())


def _mask_runs(mask: np.ndarray, origin: np.ndarray, size: tuple[int, int]) -> list[int]:
    """A chip's mask in the whole frame as COCO's run lengths: down each column, and starting with pixels outside it."""
    pixels = np.argwhere(mask.T)[:, ::-1] + origin
    rows, cols = pixels[((pixels >= 0) & (pixels < size)).all(axis=1)].T
    places = cols * size[0] + rows
    edges = np.setxor1d(places, places + 1, assume_unique=True)  # where a run starts or ends
    return np.diff(edges, prepend=0, append=math.prod(size)).tolist()
