import json
import shutil

import pytest
from support import assert_same, everything, simcore_command

import simcore
from simcore import DatasetError, verify


@pytest.mark.parametrize("harm", ["missing", "cut", "altered", "longer"])
def test_verify_finds_the_shard_and_generate_remakes_only_that(stored, tmp_path, harm):
    folder = shutil.copytree(stored.folder, tmp_path / "copy")
    assert verify(folder)
    assert json.loads(simcore_command("verify", folder, "--json"))["ok"]
    path = folder / "shard-00001.h5"
    whole = path.read_bytes()
    path.unlink()
    harmed = {"cut": whole[:-1], "altered": whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], "longer": whole + b"\0"}
    if harm in harmed:
        path.write_bytes(harmed[harm])
    assert not verify(folder)
    assert verify(folder).faults == {path.name: harm.replace("longer", "altered")}
    with pytest.raises(DatasetError, match=r"shard-00001\.h5 is"):
        simcore_command("verify", folder)

    def others():
        return {path: path.stat().st_mtime_ns for path in folder.glob("shard-0000[02].h5")}

    before = others()
    assert_same(everything(simcore.generate(stored.recipe, folder)), everything(stored))
    assert (bool(verify(folder)), others()) == (True, before)


def test_unfinished_dataset_fails_even_with_every_shard_in_place(stored, tmp_path):
    manifest = shutil.copytree(stored.folder, tmp_path / "copy") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"complete": true', '"complete": false'))
    with pytest.raises(DatasetError, match="unfinished"):
        simcore_command("verify", manifest.parent)
