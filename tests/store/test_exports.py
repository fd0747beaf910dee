"""Each format read back. `tests/ecosystem` has the readers that need large installs."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
from astropy.io import fits
from astropy.time import Time
from PIL import Image
from support import assert_same, simcore_command, tiny

import simcore
from simcore import SimcoreError, export
from simcore.store.exports.time_series import class_labels

NAMES = ['=HYPERLINK("x"), 100%d', "Größe\n'2'"]


@pytest.fixture
def named(stored, altered):
    return altered(stored, edit=lambda manifest: manifest.update(classes=NAMES))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("simcore.store.exports.request._BATCH_BYTES", 500)


@pytest.mark.parametrize("truth", [False, True])
def test_npz_holds_the_arrays_and_truth_only_on_request(named, tmp_path, truth):
    assert export(named, "npz", tmp_path / "out", truth, [1, 2, 3, 6]) == 4
    with np.load(tmp_path / "out") as arrays:
        found = dict(arrays)
    assert [found.pop(key).tolist() for key in ("classes", "bands")] == [NAMES, named.bands]
    assert found.pop("scenes").tolist() == named.scenes
    specs = named.manifest.layout.arrays
    names = [name for name in named[0] if truth or not name.startswith("truth/")]
    assert_same(found, {name: named.read(name)[[1, 2, 3, 6] if specs[name].per_episode else ()] for name in names})


@pytest.mark.parametrize("series", ["measured/irradiance", "truth/intensity"])
def test_csv_has_every_value_and_names_stay_text(named, tmp_path, series):
    simcore_command(
        "export", named.folder, "--format", "csv", "-o", tmp_path / "a.csv", *["--truth"] * ("truth" in series)
    )
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    expected, labels = named.read(series), named.read("label")
    assert len(rows) == expected.size
    for row, (index, value) in zip(rows, np.ndenumerate(expected), strict=True):
        episode, place, view, band, frame = index
        assert [int(row[key]) for key in ("episode", "object", "view", "frame")] == [episode, place, view, frame]
        assert (row["band"], row["scene"]) == (named.bands[band], named.scenes[episode % 6])
        assert row["class"] == ["'" + NAMES[0], NAMES[1]][labels[episode, place]]
        assert (np.float32(row[series.split("/")[1]]), float(row["time"])) == (value, pytest.approx(85 + frame / 10))


def test_frames_that_a_view_does_not_see_are_missing(stored, altered, tmp_path):
    def lose(shard):
        shard["measured/pixel"][0, 1, 0, 2] = np.nan

    for kind in ("csv", "ts"):
        export(altered(stored, lose), kind, tmp_path / kind)
    assert (tmp_path / "csv").read_text().count(",85.2,\n") == (tmp_path / "ts").read_text().count(",nan,") == 6
    assert "@missing true" in (tmp_path / "ts").read_text()


def test_export_clears_what_a_killed_one_left(stored, tmp_path):
    (tmp_path / "unfinished.partial" / "images").mkdir(parents=True)
    export(stored, "coco", tmp_path, episodes=[0])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["annotations.json", "images"]


def test_ts_labels_stay_distinct_in_a_reader_that_ignores_case():
    assert class_labels(["Rocket body", "a:b"]) == ["rocket_body", "a_b"]
    assert class_labels(["A", "a", "名"]) == ["0_a", "1_a", "2_名"]


def test_fits_has_counts_times_calibration_and_objects(named, tmp_path):
    export(named, "fits", tmp_path / "out", episodes=[3, 5])  # the second is rendered
    assert len(list((tmp_path / "out").iterdir())) == 8
    for episode in (3, 5):
        item = named[episode]
        with fits.open(tmp_path / "out" / f"episode-00000{episode}-view-1-band-1.fits", memmap=False) as file:
            file.verify("exception")
            header, frames, objects = file[0].header, file["FRAMES"].data, file["OBJECTS"].data
            np.testing.assert_array_equal(file[0].data, named.render(episode, 1, 1), strict=True)
            assert file["OBJECTS"].columns["IRRADIANCE"].unit == "W m-2"
        start = Time(named.recipe["scenes"][header["SCENE"]]["start"][:19], scale="utc")
        assert (Time(header["DATE-OBS"], scale=header["TIMESYS"].lower()) - start).sec == pytest.approx(85, abs=1e-6)
        assert (header["EXPTIME"], header["WAVEMIN"], header["FILTER"]) == (0.005, 6e-6, "mlwir")
        np.testing.assert_allclose([header["CAL_A"], header["CAL_B"]], item["sensor/calibration"][1], rtol=1e-12)
        np.testing.assert_array_equal(frames["TIME"], item["time"])
        np.testing.assert_array_equal(frames["POSITION"], item["sensor/position"][1])
        np.testing.assert_array_equal(objects["IRRADIANCE"], item["measured/irradiance"][:, 1, 1])
        np.testing.assert_array_equal(objects["COL"], item["measured/pixel"][:, 1, :, 1])
        assert [json.loads(f'"{name}"') for name in objects["CLASS"]] == [NAMES[label] for label in item["label"]]


def test_coco_frames_keep_16_bits_and_each_box_holds_its_objects_light(named, altered, tmp_path):
    def lose(shard):
        shard["measured/pixel"][0, 1, 0, 2] = np.nan

    assert export(altered(named, lose), "coco", tmp_path / "out") == 4
    coco = json.loads((tmp_path / "out" / "annotations.json").read_text())
    images, videos = ({entry["id"]: entry for entry in coco[key]} for key in ("images", "videos"))
    assert (len(images), len(coco["annotations"])) == (64, 128 - 4)
    assert [category["name"] for category in coco["categories"]] == NAMES
    tracks = set()
    for entry in coco["annotations"]:
        image = images[entry["image_id"]]
        video = videos[image["video_id"]]
        counts = np.asarray(Image.open(tmp_path / "out" / "images" / image["file_name"]))
        expected = named.render(video["episode"], video["view"], video["band"], image["frame_id"])
        np.testing.assert_array_equal(counts, expected, strict=True)
        item, (x, y, width, height) = named[video["episode"]], entry["bbox"]
        centre = item["truth/pixel"][entry["object"], video["view"], image["frame_id"]] + 0.5
        np.testing.assert_allclose([y + height / 2, x + width / 2, width, height], [*centre, 3, 3], atol=0.2)
        assert counts[int(y + height / 2), int(x + width / 2)] > 1105  # the sky is 1100 ± 1.4
        assert entry["category_id"] == item["label"][entry["object"]] + 1
        tracks.add((entry["track_id"], video["id"], entry["object"]))
    assert len(tracks) == len({track[0] for track in tracks}) == 32


def test_refused_or_interrupted_export_leaves_nothing(stored, tmp_path, monkeypatch):
    bare = simcore.generate(tiny({"output": {"truth": "none", "full_frames": 0}}), tmp_path / "bare")
    (tmp_path / "mine.csv").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    for data, kind, name, truth, message in [
        (stored, "cvs", "out", False, "Did you mean csv"),
        (stored, "coco", "bare", False, "holds other files"),
        (stored, "fits", "mine.csv", False, "is a file"),
        (bare, "npz", "bare/shard-00000.h5", False, "part of a dataset"),
        (bare, "fits", "out", False, "--episodes 0:1"),
        (bare, "ts", "out", True, "output.truth"),
        (bare, "npz", "out", True, "output.truth"),
    ]:
        with pytest.raises(SimcoreError, match=message):
            export(data, kind, tmp_path / name, truth)

    def interrupt(*_):
        raise KeyboardInterrupt

    for kind, name in [("csv", "mine.csv"), ("npz", "new"), ("coco", "new"), ("fits", "new")]:
        with pytest.raises(KeyboardInterrupt):
            export(stored, kind, tmp_path / name, progress=interrupt)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(SimcoreError, match="needs about"):
        export(stored, "fits", tmp_path / "new")
    assert (sorted(tmp_path.rglob("*")), (tmp_path / "mine.csv").read_text()) == (before, "mine")
