"""Each format read back. `tests/ecosystem` has the readers that need large installs."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
from astropy.coordinates import CartesianRepresentation, SkyCoord
from astropy.io import fits
from astropy.time import Time
from astropy.wcs import WCS
from PIL import Image
from scipy.spatial.transform import Rotation
from support import assert_same, simcore_command, tiny

import simcore
from simcore import DatasetWarning, SimcoreError, export
from simcore.store.chunks import chunk_options
from simcore.store.exports.png import Stretch
from simcore.store.exports.time_series import class_labels
from simcore.store.exports.wcs import pointing, sky_cards
from simcore.store.layout import ARRAYS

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


def on_the_sky(directions):
    return SkyCoord(CartesianRepresentation(directions, xyz_axis=-1))


def test_fits_sky_coordinates_put_each_object_on_its_pixel(stored, tmp_path):
    export(stored, "fits", tmp_path, episodes=[2])
    item = stored[2]
    with fits.open(tmp_path / "episode-000002-view-1-band-0.fits", memmap=False) as file:
        header, frames = file[0].header, file["FRAMES"].data
    times = WCS(header).temporal.pixel_to_world(np.arange(4))
    start = Time(stored.recipe["scenes"][header["SCENE"]]["start"][:19], scale="utc")
    np.testing.assert_allclose((times - start).sec, item["time"], atol=1e-6)
    for frame in range(4):
        if frame:
            header.update({key: frames[key][frame] for key in frames.names if key.startswith(("CRVAL", "CD"))})
        sight = on_the_sky(item["truth/position"][:, frame] - item["sensor/position"][1, frame])
        col, row = WCS(header).celestial.world_to_pixel(sight)
        np.testing.assert_allclose(np.c_[row, col], item["truth/pixel"][:, 1, frame], atol=1e-3)


def test_sky_coordinates_hold_for_any_attitude_across_a_wide_frame():
    poles = Rotation.from_euler("xz", [[0, 0], [0, 40], [180, 0], [180, 200]], degrees=True)
    turns = Rotation.concatenate([poles, Rotation.from_quat(np.random.default_rng(0).normal(size=(12, 4)))])
    rows, cols = np.array([0, 0, 98, 30]), np.array([0, 200, 0, 170])
    in_camera = np.c_[(cols - 100.5) / 300, (rows - 49.5) / 300, np.ones(4)]
    sky = pointing(turns.as_quat(), 1 / 300)
    for index in range(len(turns)):
        header = fits.Header(sky_cards({key: values[index] for key, values in sky.items()}, 99, 201))
        found = WCS(header).world_to_pixel(on_the_sky(turns[index].apply(in_camera)))
        np.testing.assert_allclose(found, [cols, rows], atol=1e-5)


def decoded(segmentation):
    """COCO's run lengths go down each column, and start outside the mask."""
    runs = segmentation["counts"]
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(segmentation["size"], order="F")


def test_coco_frames_show_their_objects_to_a_loader_of_8_bits(stored, tmp_path):
    simcore_command("export", stored.folder, "--format", "coco", "-o", tmp_path, "--episodes", "1")
    coco = json.loads((tmp_path / "annotations.json").read_text())
    assert len(coco["annotations"]) == 32
    for entry in coco["annotations"]:
        image = coco["images"][entry["image_id"] - 1]
        video = coco["videos"][image["video_id"] - 1]
        greys = np.asarray(Image.open(tmp_path / "images" / image["file_name"]).convert("RGB"))[..., 0]
        mask = decoded(entry["segmentation"])
        centre = stored[1]["measured/pixel"][entry["object"], video["view"], image["frame_id"]]
        assert (np.argwhere(mask).tolist(), entry["area"]) == ([np.rint(centre).tolist()], 1)
        assert greys[mask] > np.percentile(greys, 99.9)
        counts = stored.render(1, video["view"], video["band"], image["frame_id"]).astype(float)
        black, softening, white = map(video["stretch"].get, ("black", "softening", "white"))
        expected = 255 * np.arcsinh((counts - black) / softening) / np.arcsinh((white - black) / softening)
        np.testing.assert_allclose(greys, expected.clip(0, 255), atol=0.5)


def test_stretch_ignores_dead_and_hot_pixels_and_leaves_an_empty_sky_dark():
    sky = np.random.default_rng(0).normal(1100, 1.4, (2, 64, 64)).round().astype(np.uint16)
    flawed = np.concatenate([sky, np.zeros_like(sky), np.full_like(sky, 65535)])
    assert Stretch.of(flawed) == Stretch.of(sky)
    greys = Stretch.of(sky).greys()
    assert (greys[0], greys[65535], greys[1100] < 128, greys[sky.max()] < 200) == (0, 255, True, True)
    assert Stretch.of(flawed[2:]).greys()[[0, 65535]].tolist() == [0, 255]


def test_coco_masks_are_the_truths_and_one_that_its_chip_cuts_is_left_out(stored, altered, tmp_path):
    """The first object gets a random mask over the frame's corner, and the second is wider than its chip."""
    shape, origin = np.random.default_rng(0).random((9, 9)) < 0.6, (-2, 217)
    added = {name: ARRAYS[name] for name in ("truth/mask", "truth/bounds")}

    def list_arrays(manifest):
        manifest["layout"]["arrays"] |= {name: spec._asdict() for name, spec in added.items()}
        manifest["layout"]["sizes"]["edge"] = 4

    def resolve(shard):
        size = shard["chips"].shape
        masks = np.broadcast_to(shape, size)
        shard.create_dataset("truth/mask", data=masks, **chunk_options("truth/mask", size, "bool"))
        shard["truth/pixel"][:, 0] = shard["measured/pixel"][:, 0] = (2, 221)
        shard["chip_origin"][:, 0] = origin
        reach = np.array([4.2, 6], np.float32)[:, None, None, None] * np.array([-1, -1, 1, 1], np.float32)
        shard["truth/bounds"] = np.tile(shard["truth/pixel"][()], 2) + reach

    with pytest.warns(DatasetWarning, match="16 of 32 annotations have a box but no mask"):
        export(altered(stored, resolve, list_arrays), "coco", tmp_path / "out", episodes=[0])
    expected = np.zeros((200, 224), bool)
    expected[:7, 217:] = shape[2:, :7]
    for entry in json.loads((tmp_path / "out" / "annotations.json").read_text())["annotations"]:
        if entry["object"]:
            assert (entry["segmentation"], entry["area"]) == ([], pytest.approx(144, abs=0.01))
        else:
            np.testing.assert_array_equal(decoded(entry["segmentation"]), expected)
            assert entry["area"] == expected.sum()


def test_coco_frames_keep_16_bits_and_each_box_holds_its_objects_light(named, altered, tmp_path):
    def lose(shard):
        shard["measured/pixel"][0, 1, 0, 2] = np.nan

    assert export(altered(named, lose), "coco", tmp_path / "out", bits=16) == 4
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

    for kind, bits in [("coco", 12), ("fits", 8)]:
        with pytest.raises(SimcoreError, match="bits is 8 or 16"):
            export(stored, kind, tmp_path / "new", bits=bits)

    def interrupt(*_):
        raise KeyboardInterrupt

    for kind, name in [("csv", "mine.csv"), ("npz", "new"), ("coco", "new"), ("fits", "new")]:
        with pytest.raises(KeyboardInterrupt):
            export(stored, kind, tmp_path / name, progress=interrupt)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(SimcoreError, match="needs about"):
        export(stored, "fits", tmp_path / "new")
    assert (sorted(tmp_path.rglob("*")), (tmp_path / "mine.csv").read_text()) == (before, "mine")
