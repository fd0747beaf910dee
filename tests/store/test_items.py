import multiprocessing
import pickle
import shutil

import h5py
import numpy as np
import pytest
from support import assert_same, tiny

import simcore
from simcore import DatasetError, SimcoreError
from simcore.recipe.schema import TRUTH
from simcore.store.layout import ARRAYS


def test_items_are_what_h5py_reads(stored):
    whole = {name: stored.read(name) for name in stored[0]}
    specs = stored.manifest.layout.arrays
    for episode, item in enumerate(stored):
        assert_same(item, {name: whole[name][episode if specs[name].per_episode else ()] for name in whole})
        assert all(values.flags.writeable for values in item.values())
    objects = stored.select(by="object")
    assert len(objects) == 14
    for index, item in enumerate(objects):
        parent = stored[index // 2]
        assert_same(item, {name: parent[name][index % 2 if specs[name].per_object else ()] for name in parent})


def test_selection_by_array_episode_and_scene(stored):
    items = stored.select(["episode", "chips"], episodes=[6, 0, 2, 3], scenes=["scene_1", "scene_4"])
    assert [item["episode"] for item in items] == [0, 3, 6]
    assert items[-1].keys() == {"episode", "chips"}
    assert len(stored.select("label", "object", scenes="scene_2")) == 2
    with pytest.raises(IndexError):
        items[3]


def test_empty_places_are_no_items(stored, altered):
    def vacate(shard):
        shard["present"][0, 0] = False

    items = altered(stored, vacate).select("present", by="object")
    assert (len(items), all(item["present"] for item in items)) == (11, True)


@pytest.mark.parametrize(("by", "sizes"), [("episode", [90, 60, 30]), ("scene", [90, 60, 30])])
def test_splits_share_nothing_and_lose_nothing(flights, by, sizes):
    items = flights.select([by], by="object")
    parts = items.split([1 / 2, 1 / 3, 1 / 6], by, seed=3)
    groups = [{int(item[by]) for item in part} for part in parts]
    assert list(map(len, parts)) == sizes
    assert sum(map(len, groups)) == len(set.union(*groups)) == (36 if by == "episode" else 6)
    assert items.split([1 / 2, 1 / 3, 1 / 6], by, seed=3)[0].episodes.tolist() == parts[0].episodes.tolist()
    assert items.split([1 / 2, 1 / 3, 1 / 6], by, seed=0)[0].episodes.tolist() != parts[0].episodes.tolist()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda data: data.select("lable"), "Did you mean label"),
        (lambda data: data.select("frames"), "Use render"),
        (lambda data: data.select(by="objects"), '"episode" or "object"'),
        (lambda data: data.select(scenes="scene 1"), "Did you mean scene_1"),
        (lambda data: data.select(episodes=[7]), "no episode 7"),
        (lambda data: data.select(episodes=3), r"range\(3\)"),
        (lambda data: data.select().split([80, 20]), "add up to 1"),
        (lambda data: data.select().split(0.8), "add up to 1"),
        (lambda data: data.select().split([0.125] * 8), "would be empty"),
        (lambda data: data.select().split([0.5, 0.5], "object"), '"episode" or "scene"'),
    ],
)
def test_bad_selection_is_refused(stored, attempt, message):
    with pytest.raises(SimcoreError, match=message):
        attempt(stored)


def test_every_part_gets_a_scene(flights):
    assert [len(part) for part in flights.select().split([0.8, 0.1, 0.1], "scene")] == [24, 6, 6]
    assert [len(part) for part in flights.select().split([0.9, 0.05, 0.05], "scene")] == [24, 6, 6]


def test_items_that_were_read_still_pickle_and_work_in_a_new_process(stored):
    items = stored.select(by="object").split([0.5, 0.5])[0]
    expected = list(items)
    assert_same(pickle.loads(pickle.dumps(items))[3], expected[3])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_same(pool.map(items.__getitem__, [3])[0], expected[3])


def test_open_dataset_notices_a_shard_that_changes_under_it(stored, tmp_path):
    data = simcore.open_dataset(shutil.copytree(stored.folder, tmp_path / "copy"))
    path, before = data.folder / "shard-00002.h5", data[6]
    whole = path.read_bytes()
    with h5py.File(path) as file:
        offset = file["chips"].id.get_chunk_info(0).byte_offset + 50
    for harmed in (whole[:-10], whole[:offset] + b"harm" + whole[offset + 4 :], bytes(len(whole))):
        path.write_bytes(harmed)
        with pytest.raises(DatasetError, match=r"shard-00002\.h5"):
            data[6]
    path.write_bytes(whole)
    assert_same(data[6], before)


@pytest.mark.parametrize(
    ("truth", "kept"),
    [
        ("none", set()),
        ([], set()),
        ("Truth/Intensity, pixel", {"intensity", "pixel"}),
        (["parameters"], {"parameters"}),
    ],
)
def test_output_truth_drops_arrays_and_changes_no_other(stored, tmp_path, truth, kept):
    data = simcore.generate(tiny({"output.truth": truth}), tmp_path)
    assert {name.split("/")[1] for name in data.names if name.startswith("truth/")} == kept
    assert_same(data[5], {name: stored[5][name] for name in data[5]})
    np.testing.assert_array_equal(data.render(3, frame=0), stored.render(3, frame=0))
    with pytest.raises(DatasetError, match=r"output\.truth leaves it out"):
        data.read("truth/temperature")


def test_output_truth_names_every_truth_array():
    assert {name.split("/")[1] for name in ARRAYS if name.startswith("truth/")} | {"parameters"} == set(TRUTH)
    assert tiny({"output.truth": list(reversed(TRUTH))}) == tiny()
    with pytest.raises(simcore.RecipeError, match="Did you mean temperature"):
        tiny({"output.truth": ["temprature"]})
