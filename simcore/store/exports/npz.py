"""NumPy's .npz: the arrays under their own names, without whole frames."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from simcore.store.exports.request import Request
from simcore.store.layout import MAP_ARRAYS


def _names(request: Request) -> list[str]:
    """Of the arrays that have a row for each episode."""
    specs = request.dataset.manifest.layout.arrays.items()
    return [name for name, spec in specs if spec.per_episode and (request.truth or not name.startswith("truth/"))]


def expected_bytes(request: Request) -> int:
    if request.truth and _names(request) == _names(request._replace(truth=False)):
        request.dataset.require(request.series)
    return request.nbytes(*_names(request))


def write(request: Request, path: Path) -> None:
    """Each array goes out in pieces, which `numpy.savez` cannot do."""
    data, names = request.dataset, _names(request)
    shared = {name: data.read(name) for name in ("time", "sensor/calibration", *MAP_ARRAYS) if name in data.names}
    shared |= {"classes": np.array(data.classes), "scenes": np.array(data.scenes), "bands": np.array(data.bands)}
    with path.open("wb") as file:
        np.savez(file, **shared)  # type: ignore[arg-type]
    with zipfile.ZipFile(path, "a") as archive:
        for done, name in enumerate(names, 1):
            layout = data.manifest.layout
            kind, shape = np.dtype(layout.arrays[name].dtype), layout.shape(name, len(request.episodes))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, {"descr": kind.str, "fortran_order": False, "shape": shape})
                for (values,) in request.batches(name):
                    member.write(values.data.cast("B"))
            request.progress("arrays", done, len(names))
