"""Exports and datasets in other people's libraries. These need the `ecosystem` extra: `make test-ecosystem`."""

import re
import subprocess
import sys
from pathlib import Path

import aeon.datasets
import numpy as np
import pandas as pd
import pytest
import sktime.datasets
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import assert_same, tiny
from torch.utils.data import DataLoader

import simcore

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.filterwarnings("ignore")  # these libraries' own; JAX also warns of every fork


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize("by", ["dataset", "object"])
def test_dataloader_workers_give_the_same_data_as_none(stored, start, by):
    items = stored if by == "dataset" else stored.select(["chips", "label"], by).split([0.5, 0.5], "scene")[0]
    expected = list(items)
    batches = list(DataLoader(items, batch_size=3, num_workers=2, multiprocessing_context=start))
    found = {name: np.concatenate([batch[name].numpy() for batch in batches]) for name in batches[0]}
    assert_same(found, {name: np.stack([item[name] for item in expected]) for name in expected[0]})


@pytest.mark.parametrize("truth", [False, True])
@pytest.mark.parametrize("channels", [4, 1])
def test_ts_reads_back_in_aeon_and_sktime(stored, altered, tmp_path, truth, channels):
    if channels == 1:
        single = {f"scenes.{name}.observers": scene["observers"][:1] for name, scene in stored.recipe["scenes"].items()}
        stored = simcore.generate(tiny(single | {"sensor.bands.mlwir": False}), tmp_path / "data")
    data = altered(stored, edit=lambda manifest: manifest.update(classes=["Rocket body", "a:b,\n@data"]))
    simcore.export(data, "ts", tmp_path / "a.ts", truth)
    expected = data.read("truth/intensity" if truth else "measured/irradiance").reshape(14, channels, 4)
    for series, labels in (
        aeon.datasets.load_from_ts_file(str(tmp_path / "a.ts")),
        sktime.datasets.load_from_tsfile(str(tmp_path / "a.ts"), return_data_type="numpy3D"),
    ):
        np.testing.assert_array_equal(series.astype(np.float32), expected, strict=True)
        assert list(labels) == [["rocket_body", "a_b___data"][label] for label in data.read("label").ravel()]


def test_csv_reads_back_in_pandas(stored, tmp_path):
    simcore.export(stored, "csv", tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv")
    np.testing.assert_array_equal(table["irradiance"].astype("float32"), stored.read("measured/irradiance").ravel())
    assert table.groupby("class")["episode"].nunique().to_dict() == dict.fromkeys(stored.classes, 7)


def test_coco_masks_decode_in_pycocotools_and_mark_bright_pixels(stored, tmp_path):
    simcore.export(stored, "coco", tmp_path, episodes=[0])
    coco = COCO(tmp_path / "annotations.json")
    for entry in coco.anns.values():
        mask = coco.annToMask(entry).astype(bool)
        image = np.asarray(Image.open(tmp_path / "images" / coco.imgs[entry["image_id"]]["file_name"]).convert("RGB"))
        assert mask.sum() == entry["area"]
        assert image[mask].min() > np.percentile(image, 99.9)


def test_coco_scores_detections_at_the_true_pixels_as_perfect(stored, tmp_path):
    simcore.export(stored, "coco", tmp_path / "coco")
    coco, found = COCO(tmp_path / "coco" / "annotations.json"), []
    for number, image in coco.imgs.items():
        video = coco.dataset["videos"][image["video_id"] - 1]
        item = stored[video["episode"]]
        for label, (row, col) in zip(
            item["label"], item["truth/pixel"][:, video["view"], image["frame_id"]], strict=True
        ):
            found.append({"image_id": number, "category_id": label + 1, "bbox": [col - 1, row - 1, 3, 3], "score": 1})
    scorer = COCOeval(coco, coco.loadRes(found), "bbox")
    scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    assert scorer.stats[2] == pytest.approx(1)  # at an overlap of 0.75


@pytest.mark.parametrize("example", ["torch_from_disk", "jax_from_stream"])
def test_example_learns(example, flights, altered):
    def flag(shard):
        shard["measured/saturated"][:, :, 0, 0, ::20] = True

    if example == "torch_from_disk":  # some flagged readings, which items give as NaN
        flights = altered(flights, flag, lambda manifest: manifest["shards"][0].update(saturated=1))
    printed = subprocess.check_output([sys.executable, EXAMPLES / f"{example}.py", flights.folder], text=True)
    assert float(re.search(r"([\d.]+)%", printed)[1]) > 85
