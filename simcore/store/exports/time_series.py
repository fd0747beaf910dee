"""The .ts format of aeon and sktime: a case for each object, with a channel for each view and band."""

import json
import re
from pathlib import Path

from simcore.store.exports.request import Request


def expected_bytes(request: Request) -> int:
    request.dataset.require(request.series)
    return 4 * request.nbytes(request.series)


def class_labels(classes: list[str]) -> list[str]:
    """Names as the format's readers return them: in lower case, and without what they take for separators."""
    labels = [re.sub(r"[^\w.+-]", "_", name.lower()) for name in classes]
    return labels if len(set(labels)) == len(labels) else [f"{index}_{label}" for index, label in enumerate(labels)]


def write(request: Request, path: Path) -> None:
    data, frames = request.dataset, request.size("frame")
    labels, channels = class_labels(data.classes), request.size("view") * request.size("band")
    header = [
        f"# {request.series} in {data.manifest.layout.arrays[request.series].units}, by episode and then by object.",
        f"# The channels go through the bands {json.dumps(data.bands)} of each view in turn.",
        f"# The classes are {json.dumps(data.classes)}.",
        "@problemName simcore",
        "@timeStamps false",
        f"@missing {str(request.has_gaps()).lower()}",
        f"@univariate {str(channels == 1).lower()}",
        *[f"@dimensions {channels}"] * (channels > 1),
        "@equalLength true",
        f"@seriesLength {frames}",
        f"@classLabel true {' '.join(labels)}",
        "@data",
    ]
    line = (",".join(["%.9g"] * frames) + ":") * channels + "%s\n"  # nine digits give every float32 back
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\n".join(header) + "\n")
        for *_, label, series in request.objects():
            file.write(line % (*series.ravel().tolist(), labels[label]))
