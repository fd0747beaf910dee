"""A manifest that is altered fails `verify`, and one that is lost or altered is rebuilt from the shards."""

import json
import shutil
from pathlib import Path

import h5py
import pytest
from support import assert_same, everything, simcore_command, tiny

import simcore
from simcore import DatasetError, generate, open_dataset, verify
from simcore.store.repair import repair


def shorten(manifest):
    manifest["recipe"]["episodes"] -= manifest["shards"].pop()["episodes"]


def reorder(manifest):
    manifest["classes"].reverse()
    manifest["recipe"]["objects"] = dict(reversed(manifest["recipe"]["objects"].items()))


EDITS = {
    "classes reordered": lambda manifest: manifest["classes"].reverse(),
    "classes and objects reordered": reorder,
    "bands reordered": lambda manifest: manifest["layout"]["bands"].reverse(),
    "last shard dropped": lambda manifest: manifest["shards"].pop(),
    "first shard dropped": lambda manifest: manifest["shards"].pop(0),
    "all shards dropped": lambda manifest: manifest["shards"].clear(),
    "shard and episodes dropped": shorten,
    "shards reordered": lambda manifest: manifest["shards"].reverse(),
    "checksum dropped": lambda manifest: manifest["shards"][0].pop("sha256"),
    "size": lambda manifest: manifest["shards"][0].update(bytes=10**9),
    "count": lambda manifest: manifest["shards"][0].update(saturated=5),
    "recipe": lambda manifest: manifest["recipe"].update(seed=77),
    "type": lambda manifest: manifest["layout"]["arrays"]["label"].update(dtype="float32"),
    "unit": lambda manifest: manifest["layout"]["arrays"]["time"].update(units="ms"),
    "array dropped": lambda manifest: manifest["layout"]["arrays"].pop("measured/saturated"),
}


@pytest.fixture
def copy(stored, tmp_path):
    return shutil.copytree(stored.folder, tmp_path / "copy")


def edit(folder, change):
    fields = json.loads((folder / "manifest.json").read_text())
    change(fields)
    (folder / "manifest.json").write_text(json.dumps(fields))


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.h5")}


def flip_a_label(path):
    with h5py.File(path) as file:
        offset = file["label"].id.get_chunk_info(0).byte_offset
    damaged = bytearray(path.read_bytes())
    damaged[offset] ^= 1
    path.write_bytes(damaged)


@pytest.mark.parametrize("change", EDITS)
def test_altered_manifest_fails_and_is_rebuilt_as_it_was(stored, copy, change):
    edit(copy, EDITS[change])
    assert verify(copy).faults == {"manifest.json": "altered"}
    assert repair(copy)
    assert (copy / "manifest.json").read_bytes() == (stored.folder / "manifest.json").read_bytes()


@pytest.mark.parametrize("change", EDITS)
def test_altered_manifest_of_version_1_fails(tmp_path, change):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored" / "dataset-v1", tmp_path / "old")
    edit(folder, EDITS[change])
    assert verify(folder).faults == {"manifest.json": "altered"}
    with pytest.raises(DatasetError, match=r"simcore 0\.1 wrote them"):
        repair(folder)


@pytest.mark.parametrize("change", ["classes reordered", "bands reordered", "last shard dropped", "type"])
def test_altered_manifest_is_not_read_and_the_errors_lead_to_repair(copy, change):
    edit(copy, EDITS[change])
    with pytest.raises(DatasetError, match=r"simcore (verify|repair)"):
        open_dataset(copy).read("label")
    with pytest.raises(DatasetError, match=r"manifest\.json is altered\.\nRun `simcore repair"):
        simcore_command("verify", copy)


@pytest.mark.parametrize("mend", ["repair", "generate"])
@pytest.mark.parametrize("text", [None, "", '{"format": "simcore", "format_version": 1, "compl'])
def test_lost_manifest_is_rebuilt_and_no_shard_is_touched(stored, copy, text, mend):
    before, manifest = written(copy), copy / "manifest.json"
    manifest.unlink() if text is None else manifest.write_text(text)
    with pytest.raises(DatasetError, match="simcore repair"):
        open_dataset(copy)
    simcore_command("repair", copy) if mend == "repair" else generate(stored.recipe, copy)
    assert (manifest.read_bytes(), written(copy)) == ((stored.folder / manifest.name).read_bytes(), before)


@pytest.mark.parametrize(("number", "harm"), [(0, Path.unlink), (1, flip_a_label), (2, Path.unlink)])
def test_shard_that_is_lost_with_the_manifest_is_missed_and_remade_alone(stored, copy, number, harm):
    name = f"shard-0000{number}.h5"
    (copy / "manifest.json").unlink()
    harm(copy / name)
    others = {file: time for file, time in written(copy).items() if file != name}
    verdict = repair(copy)
    assert (verdict.complete, list(verdict.faults)) == (False, [name])
    assert_same(everything(generate(stored.recipe, copy)), everything(stored))
    assert others.items() < written(copy).items()


def test_repair_does_not_bless_a_damaged_shard_or_hide_the_others(stored, copy):
    edit(copy, EDITS["classes reordered"])
    flip_a_label(copy / "shard-00001.h5")
    assert repair(copy).faults == {"shard-00001.h5": "altered"}
    assert_same(open_dataset(copy)[6], stored[6])


def test_shards_without_a_manifest_are_safe_from_another_recipe(stored, copy, tmp_path):
    (copy / "manifest.json").unlink()
    before, other = written(copy), simcore.load_recipe(stored.recipe, {"seed": 1})
    with pytest.raises(DatasetError, match="differs in seed"):
        generate(other, copy)
    assert written(copy) == before
    (copy / "shard-00001.h5").rename(copy / "shard-00005.h5")
    with pytest.raises(DatasetError, match="do not follow"):
        repair(copy)
    shutil.copy(generate(other, tmp_path / "other").folder / "shard-00001.h5", copy)
    with pytest.raises(DatasetError, match="different datasets"):
        repair(copy)


def test_lost_last_shard_of_an_extension_stays_a_fault_when_the_manifest_is_rebuilt(stored, copy):
    last = generate(simcore.load_recipe(stored.recipe, {"episodes": 9}), copy).manifest.shards[-1].file
    edit(copy, EDITS["classes reordered"])
    (copy / last).unlink()
    assert repair(copy).faults == {last: "missing"}
    assert json.loads((copy / "manifest.json").read_text())["recipe"]["episodes"] == 9


def test_dataset_of_an_earlier_release_names_that_release_and_not_its_defaults(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored" / "simulation-2" / "chips", tmp_path / "old")
    with pytest.raises(DatasetError, match=r"cannot resume, mend or extend that dataset\. Use simcore 0\.1\.0"):
        generate(tiny(), folder)
