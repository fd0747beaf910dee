"""One self-contained HTML page from a template and its figures. Whatever a user named stays text."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from simcore.store.kinds import Kind
from simcore.store.outputs import replacing

_STYLE: Any = {
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",  # the browser draws the text, so every script has its glyphs
    "svg.hashsalt": "simcore",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("simcore.report"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)


@contextmanager
def plot_style() -> Iterator[None]:
    """Make and embed figures inside this."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def embedded(figure: Figure) -> str:
    """A figure as the `src` of an image."""
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def embedded_png(levels: np.ndarray) -> str:
    """8-bit greys as the `src` of an image."""
    image = io.BytesIO()
    Image.fromarray(levels).save(image, "png", compress_type=3)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def write_page(path: str | Path, template: str, **context: Any) -> None:
    with replacing(path, kind=Kind.PAGE) as partial:
        partial.write_text(_TEMPLATES.get_template(template).render(context), encoding="utf-8")
