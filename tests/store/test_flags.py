"""No consumer takes a saturated or blended reading as good."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from support import tiny

import simcore
from simcore.engine.simulator import Simulator
from simcore.errors import BlendingWarning
from simcore.store.layout import FLAG_ARRAYS

NAME = "measured/irradiance"
SATURATED, BLENDED = (0, 1, 0, 1, 2), (1, 0, 1, 0, 3)  # episode, object, view, band and frame
RECIPE = tiny({"episodes": 3, "output.shard_episodes": 1, "output.full_frames": 2})


@pytest.fixture(scope="module")
def flagging():
    """The simulator flags two readings, and leaves their values as they are."""
    run = Simulator.run

    def flag(self, episodes, out, *rest):
        shots = run(self, episodes, out, *rest)
        for name, (episode, *place) in zip(FLAG_ARRAYS, (SATURATED, BLENDED), strict=True):
            out[name][(episodes == episode, *place)] = True
        return shots

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Simulator, "run", flag)
        yield


@pytest.fixture(scope="module")
def flagged(flagging, tmp_path_factory):
    with pytest.warns(simcore.SaturationWarning), pytest.warns(BlendingWarning, match="1 measurements"):
        return simcore.generate(RECIPE, tmp_path_factory.mktemp("flagged"))


@pytest.fixture
def blanked(flagged):
    values = flagged.read(NAME)
    assert np.isfinite(values).all()
    values[SATURATED] = values[BLENDED] = np.nan
    return values


def test_each_shard_counts_its_flags(flagged):
    assert [(shard.saturated, shard.blended) for shard in flagged.manifest.shards] == [(1, 0), (0, 1), (0, 0)]


@pytest.mark.parametrize("by", ["episode", "object"])
@pytest.mark.parametrize("flags", [(), FLAG_ARRAYS[:1], FLAG_ARRAYS], ids=len)
def test_items_and_batches_are_nan_where_flagged_unless_they_hold_every_flag(flagged, blanked, by, flags):
    expected = flagged.read(NAME) if flags == FLAG_ARRAYS else blanked
    expected = expected if by == "episode" else np.concatenate(expected)
    items = list(flagged.select([NAME, *flags], by))
    assert all(list(item) == [NAME, *flags] for item in items)
    np.testing.assert_array_equal(np.stack([item[NAME] for item in items]), expected, strict=True)
    batch = next(simcore.stream(RECIPE, len(expected), [NAME, *flags], by, start=0))
    np.testing.assert_array_equal(batch[NAME], expected, strict=True)


def test_whole_episodes_and_npz_are_raw_with_their_flags(flagged, tmp_path):
    simcore.export(flagged, "npz", tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as arrays:
        assert np.isfinite([arrays[NAME], [item[NAME] for item in flagged]]).all()
        assert [np.argwhere(arrays[name]).tolist() for name in FLAG_ARRAYS] == [[list(SATURATED)], [list(BLENDED)]]


def test_ts_and_csv_give_flagged_readings_as_missing(flagged, blanked, tmp_path):
    simcore.export(flagged, "csv", tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        found = [row["irradiance"] or "nan" for row in csv.DictReader(file)]
    np.testing.assert_array_equal(np.array(found, np.float32), blanked.ravel())
    simcore.export(flagged, "ts", tmp_path / "a.ts")
    header, cases = (tmp_path / "a.ts").read_text().split("@data\n")
    found = [[channel.split(",") for channel in case.split(":")[:-1]] for case in cases.splitlines()]
    np.testing.assert_array_equal(np.array(found, np.float32).ravel(), blanked.ravel())
    assert "@missing true" in header
    simcore.export(flagged, "ts", tmp_path / "a.ts", truth=True)
    assert "nan" not in (tmp_path / "a.ts").read_text().partition("@data")[2]


def test_fits_and_coco_carry_the_flags(flagged, blanked, tmp_path):
    simcore.export(flagged, "fits", tmp_path / "fits")
    simcore.export(flagged, "coco", tmp_path / "coco")
    coco = json.loads((tmp_path / "coco" / "annotations.json").read_text())
    for flag, (episode, place, view, band, frame) in {"saturated": SATURATED, "blended": BLENDED}.items():
        stem = f"episode-00000{episode}-view-{view}-band-{band}"
        objects = fits.getdata(tmp_path / "fits" / f"{stem}.fits", "OBJECTS", memmap=False)
        np.testing.assert_array_equal(objects["IRRADIANCE"], blanked[episode, :, view, band])
        assert (objects[flag.upper()].dtype, np.argwhere(objects[flag.upper()]).tolist()) == (bool, [[place, frame]])
        (entry,) = [entry for entry in coco["annotations"] if entry[flag]]
        assert (entry["object"], coco["images"][entry["image_id"] - 1]["file_name"]) == (
            place,
            f"{stem}/{frame:05}.png",
        )


@pytest.mark.parametrize("kind", ["npz", "ts", "csv", "fits", "coco"])
def test_dataset_without_the_blended_flag_is_exported(tmp_path, kind):
    data = simcore.open_dataset(Path(__file__).parents[1] / "stored" / "dataset-v1")
    assert (data.flags, data.blended) == (["measured/saturated"], 0)
    assert simcore.export(data, kind, tmp_path / "out", episodes=[0]) == 1
    np.testing.assert_array_equal(data.select(NAME)[0][NAME], data[0][NAME])
