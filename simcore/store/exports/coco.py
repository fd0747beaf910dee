"""COCO: PNG frames, with a box, a mask and a track for each object that is in view."""

import json
import shutil
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from simcore.errors import DatasetWarning
from simcore.store.exports.annotations import annotations, arrays_needed
from simcore.store.exports.png import Stretch, write_png
from simcore.store.exports.request import Channel, Request
from simcore.threads import in_order, thread_count

_SAMPLED_FRAMES = 8  # of a video, which set its stretch


def expected_bytes(request: Request) -> int:
    request.dataset.require(*arrays_needed(request))
    return request.nbytes("frames") // 2


def _write_images(request: Request, channel: Channel, paths: list[Path], pool: ThreadPoolExecutor) -> dict[str, Any]:
    """Write a video's frames, and return what its entry says of their greys. One stretch serves them all."""
    stretch = greys = None
    if request.bits == 8:
        sampled = np.unique(np.linspace(0, len(paths) - 1, _SAMPLED_FRAMES).astype(int)).tolist()
        stretch = Stretch.of(request.dataset.render(channel.episode, channel.view, channel.band, sampled))
        greys = stretch.greys()

    def save(job: tuple[Path, np.ndarray]) -> None:
        write_png(job[0], job[1] if greys is None else greys.take(job[1]))

    for _ in in_order(pool, save, zip(paths, request.images(channel), strict=True), thread_count()):
        pass
    return {"bits": request.bits} | ({"stretch": stretch._asdict()} if stretch else {})


def write(request: Request, folder: Path) -> None:
    """The lists of images and annotations wait in files, so memory does not grow with them."""
    data, videos = request.dataset, []
    height, width, frames, places = map(request.size, ("row", "col", "frame", "object"))
    with (
        tempfile.TemporaryFile("w+", dir=folder) as images,
        tempfile.TemporaryFile("w+", dir=folder) as entries,
        ThreadPoolExecutor(thread_count()) as pool,
    ):
        count = maskless = 0
        for video, channel in enumerate(request.channels("scene", "time", *arrays_needed(request)), 1):
            names = [f"{channel.stem}/{frame:05}.png" for frame in range(frames)]
            (folder / "images" / channel.stem).mkdir(parents=True)
            greys = _write_images(request, channel, [folder / "images" / name for name in names], pool)
            where = {"episode": channel.episode, "scene": data.scenes[channel.item["scene"]]}
            where |= {"view": channel.view, "band": data.bands[channel.band]}
            videos.append({"id": video, "name": channel.stem, "width": width, "height": height} | where | greys)
            for frame, name in enumerate(names):
                number, time = (video - 1) * frames + frame + 1, float(channel.item["time"][frame])
                image = {"id": number, "file_name": name, "width": width, "height": height}
                images.write(
                    "," * (number > 1) + json.dumps(image | {"video_id": video, "frame_id": frame, "time": time})
                )
                for entry in annotations(request, channel, frame):
                    count, maskless = count + 1, maskless + (not entry["segmentation"])
                    track = (video - 1) * places + entry["object"] + 1
                    ids = {"id": count, "image_id": number, "track_id": track}
                    entries.write("," * (count > 1) + json.dumps(ids | entry))

        head: dict[str, Any] = {
            "info": {"description": data.recipe["description"], "contributor": "simcore", "boxes": request.pixel},
            "licenses": [],
            "categories": [{"id": number, "name": name} for number, name in enumerate(data.classes, 1)],
            "videos": videos,
        }
        with (folder / "annotations.json").open("w", encoding="ascii") as file:
            file.write(json.dumps(head).removesuffix("}"))
            for key, waiting in (("images", images), ("annotations", entries)):
                file.write(f', "{key}": [')
                waiting.seek(0)
                shutil.copyfileobj(waiting, file)
                file.write("]")
            file.write("}\n")
    if maskless:
        warnings.warn(
            f"{maskless:,} of {count:,} annotations have a box but no mask, since the dataset has no truth/mask that "
            'holds the whole object. Generate it with output.chip_size = "auto", and mask in output.truth.',
            DatasetWarning,
            stacklevel=3,
        )
