import errno
import hashlib
import os
import resource
import shutil

import h5py
import numpy as np
import pytest
from filelock import FileLock
from support import assert_same, everything, tiny

import simcore
from simcore import DatasetError, DatasetWarning, SaturationWarning, generate, open_dataset


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupt(what, done, total):
    if what == "episodes":
        raise KeyboardInterrupt


@pytest.fixture
def copy(stored, tmp_path):
    return shutil.copytree(stored.folder, tmp_path / "copy")


def test_dataset_holds_what_simulate_gives(stored):
    expected = simcore.simulate(stored.recipe, frames=True)
    expected |= {name: expected[name][:4] for name in ("frames", "imaged_episode")}
    assert_same(everything(stored), expected)


def test_folder_holds_the_manifest_and_the_shards_that_it_lists(stored):
    files = contents(stored.folder)
    assert sorted(files) == ["manifest.json", "shard-00000.h5", "shard-00001.h5", "shard-00002.h5"]
    assert [list(shard.numbers) for shard in stored.manifest.shards] == [[0, 1, 2], [3, 4, 5], [6]]
    for shard in stored.manifest.shards:
        assert hashlib.sha256(files[shard.file]).hexdigest() == shard.sha256


def test_shard_size_changes_no_bit(tmp_path):
    whole, parts = (
        generate(tiny({"episodes": 150, "output.shard_episodes": size}), tmp_path / str(size)) for size in ("auto", 47)
    )
    assert (len(whole.manifest.shards), len(parts.manifest.shards)) == (2, 4)
    assert_same(everything(whole), everything(parts))


def test_saturation_is_reported_and_flagged(tmp_path):
    with pytest.warns(SaturationWarning, match="measured/saturated"):
        dataset = generate(tiny({"sensor.gain": 1}), tmp_path / "out")
    flagged = dataset.read("measured/saturated")
    np.testing.assert_array_equal(flagged, dataset.read("chips").max(axis=(-2, -1)) == 65535)
    assert 0 < dataset.saturated == flagged.sum() < flagged.size


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "shard-00000.h5"])
def test_folder_of_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(DatasetError):
            generate(tiny(), target)
    assert contents(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize(
    ("overrides", "words"), [({"sensor.gain": 99}, "differs in sensor.gain"), ({"episodes": 6}, "holds 7 episodes")]
)
def test_another_dataset_is_left_alone(stored, copy, overrides, words):
    with pytest.raises(DatasetError, match=words):
        generate(simcore.load_recipe(stored.recipe, overrides), copy)
    assert contents(copy) == contents(stored.folder)


def test_another_simulation_version_is_refused(stored, copy):
    manifest = copy / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"simulation_version": ', '"simulation_version": 9'))
    with pytest.raises(DatasetError, match="simulation_version"):
        generate(stored.recipe, copy)
    with pytest.raises(DatasetError, match="simulation_version"):
        open_dataset(copy).render(6)


def test_second_writer_is_refused(stored, copy):
    with FileLock(copy / ".simcore.lock"), pytest.raises(DatasetError, match="Another process"):
        generate(stored.recipe, copy)


def test_only_missing_and_altered_shards_are_made_again(stored, copy):
    (copy / "shard-00000.h5").unlink()
    altered = bytearray((copy / "shard-00001.h5").read_bytes())
    altered[-100] ^= 1
    (copy / "shard-00001.h5").write_bytes(altered)
    kept = (copy / "shard-00002.h5").stat().st_mtime_ns
    assert_same(everything(generate(stored.recipe, copy)), everything(stored))
    assert (copy / "shard-00001.h5").read_bytes() != altered
    assert (copy / "shard-00002.h5").stat().st_mtime_ns == kept


def test_shard_that_is_altered_while_the_run_is_unfinished_is_made_again(stored, tmp_path):
    def stop_late(what, done, total):
        if (what, done) == ("episodes", total):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generate(stored.recipe, tmp_path, stop_late)
    with h5py.File(tmp_path / "shard-00001.h5", "r+") as file:
        file["measured/irradiance"][0] = 1
    kept = (tmp_path / "shard-00000.h5").stat().st_mtime_ns
    assert_same(everything(generate(stored.recipe, tmp_path)), everything(stored))
    assert (tmp_path / "shard-00000.h5").stat().st_mtime_ns == kept


def test_more_episodes_extend_a_dataset(stored, copy):
    longer = simcore.load_recipe(stored.recipe, {"episodes": 11})
    np.testing.assert_array_equal(generate(longer, copy).read("chips"), simcore.simulate(longer)["chips"])


@pytest.mark.parametrize("room", [40_000, 300_000, -1000])
def test_run_resumed_after_a_full_disk_equals_an_uninterrupted_one(stored, tmp_path, room):
    """Files may not grow past `room` bytes; a negative number counts from the first shard's end."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room % stored.manifest.shards[0].bytes, limits[1]))
    try:
        with pytest.raises(DatasetError, match=r"shard-00000\.h5 cannot be written: File too large"):
            generate(stored.recipe, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(contents(tmp_path)) == ["manifest.json"]
    with pytest.raises(DatasetError, match="unfinished"):
        open_dataset(tmp_path)
    assert_same(everything(generate(stored.recipe, tmp_path)), everything(stored))


def test_finished_dataset_stays_readable_while_it_is_extended_and_after_a_stop(stored, copy):
    longer, opened = simcore.load_recipe(stored.recipe, {"episodes": 14}), open_dataset(copy)

    def stop_late(what, done, total):
        assert len(open_dataset(copy)) == 7
        if (what, done) == ("episodes", total):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generate(longer, copy, stop_late)
    assert contents(stored.folder).items() < contents(copy).items()
    assert simcore.verify(copy)
    made = (copy / "shard-00004.h5").stat().st_mtime_ns
    with pytest.raises(DatasetError, match="holds 13 episodes"):
        generate(simcore.load_recipe(stored.recipe, {"episodes": 9}), copy)
    assert len(generate(stored.recipe, copy)) == 7
    assert simcore.verify(copy)

    extended = generate(longer, copy)
    assert [shard.episodes for shard in extended.manifest.shards] == [3, 3, 1, 3, 3, 1]
    assert ((copy / "shard-00004.h5").stat().st_mtime_ns, len(contents(copy))) == (made, 7)
    np.testing.assert_array_equal(extended.read("chips"), simcore.simulate(longer)["chips"])
    assert_same(opened[6], stored[6])

    for name in ("manifest.json", "shard-00002.h5"):  # its uneven shards are found again
        (copy / name).unlink()
    assert generate(longer, copy).manifest.shards[3:] == extended.manifest.shards[3:]


def test_resumed_run_records_the_libraries_of_each_shard(stored, copy, monkeypatch):
    (copy / "shard-00001.h5").unlink()
    monkeypatch.setattr("simcore.engine.planning.version", lambda name: "99")
    manifest = generate(simcore.load_recipe(stored.recipe, {"episodes": 8}), copy).manifest
    old, new = stored.manifest.libraries, dict.fromkeys(stored.manifest.libraries, "99")
    assert (manifest.libraries, [shard.libraries for shard in manifest.shards]) == (old, [old, new, old, new])
    assert simcore.verify(copy)


def test_full_disk_names_the_manifest_and_leaves_no_part_of_it(stored, tmp_path, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("os.fsync", refuse)
    with pytest.raises(DatasetError, match=r"manifest\.json cannot be written: No space left"):
        generate(stored.recipe, tmp_path)
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"scenes.scene_2.observers.0.true_anomaly": "217 deg"}, "2 of 14 objects"),
        ({"sensor.offset": 0, "sensor.background": 3}, "cut off at 0 counts"),
    ],
)
def test_doubtful_dataset_gets_a_warning(tmp_path, overrides, words):
    with pytest.warns(DatasetWarning, match=words):
        generate(tiny(overrides), tmp_path)


def test_episodes_with_whole_frames_get_smaller_shards(tmp_path, monkeypatch):
    monkeypatch.setattr("simcore.engine.planning._SHARD_BYTES", 3_000_000)
    dataset = generate(tiny({"output.full_frames": 5, "episodes": 30}), tmp_path)
    assert [shard.episodes for shard in dataset.manifest.shards] == [2, 2, 1, 25]


def test_shard_of_another_dataset_is_not_read(tmp_path):
    plain = {"output.chip_size": 0, "output.full_frames": 0}
    mine, other = (generate(tiny(plain | {"seed": seed}), tmp_path / str(seed)) for seed in (0, 1))
    shutil.copy(other.folder / "shard-00000.h5", mine.folder)
    with pytest.raises(DatasetError, match="other episodes"):
        mine[0]


def test_shard_of_another_dataset_is_not_kept_on_resuming(stored, tmp_path):
    other = simcore.load_recipe(stored.recipe, {"seed": 1})
    with pytest.raises(KeyboardInterrupt):
        generate(other, tmp_path, interrupt)
    shutil.copy(stored.folder / "shard-00001.h5", tmp_path)
    np.testing.assert_array_equal(generate(other, tmp_path).read("chips"), simcore.simulate(other)["chips"])


def test_any_name_can_be_stored(tmp_path):
    item = tiny().resolved()["objects"]["heavy_decoy"]
    recipe = tiny({"objects": {"heavy_decoy": False, "</b> 1.5 µm": item}})
    dataset = generate(recipe, tmp_path / "ünïcode folder")
    assert dataset.classes == ["master_cabin", "</b> 1.5 µm"]
    assert np.isfinite(dataset[0]["truth/parameters/objects.<%2Fb> 1.5 µm.shape.radius"]).sum() == 1
