import pickle
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from support import assert_same

import simcore
from simcore import DatasetError, SimcoreError, open_dataset


def test_item_is_one_episode_without_whole_frames(stored):
    assert (len(stored), stored.classes, stored.bands) == (7, ["master_cabin", "heavy_decoy"], ["lwir", "mlwir"])
    assert [item["episode"] for item in stored] == list(range(7))
    assert set(stored[4]) == set(stored.names) - {"frames", "imaged_episode"}
    np.testing.assert_array_equal(stored[4]["chips"], stored.read("chips")[4])
    assert_same(pickle.loads(pickle.dumps(stored))[-1], stored[6])
    with pytest.raises(IndexError, match="0 to 6"):
        stored[7]
    with pytest.raises(DatasetError, match="Did you mean truth/intensity"):
        stored.read("truth/intesity")


@pytest.mark.parametrize("episode", [3, 5])
def test_render_gives_stored_and_unstored_episodes_alike(stored, episode):
    whole = simcore.simulate(stored.recipe, [episode], frames=True)["frames"][0]
    np.testing.assert_array_equal(stored.render(episode), whole, strict=True)
    np.testing.assert_array_equal(stored.render(episode, 1, "mlwir", -1), whole[1, 1, -1], strict=True)
    np.testing.assert_array_equal(
        stored.render(episode, band=[1, 0], frame=slice(1, 4, 2)), whole[:, ::-1, 1::2], strict=True
    )
    assert stored.render(episode, frame=[]).shape == (2, 2, 0, 200, 224)
    for wrong in ({"band": "lwr"}, {"view": 2}, {"frame": 0.5}):
        with pytest.raises(SimcoreError, match="There is no"):
            stored.render(episode, **wrong)


def test_shard_describes_itself_and_uses_standard_filters(stored):
    with h5py.File(stored.folder / "shard-00000.h5") as file:
        for name, spec in stored.manifest.layout.arrays.items():
            assert file[name].attrs["units"]
            assert file[name].is_scale or tuple(axis.keys()[0] for axis in file[name].dims) == spec.dimensions
        assert (file["chips"].chunks, file["frames"].chunks) == ((1, 1, 2, 2, 4, 9, 9), (1, 1, 1, 1, 200, 224))
        assert (file["frames"].compression, file["frames"].shuffle) == ("gzip", True)
        assert file["frames"].id.get_storage_size() < file["frames"].nbytes / 3


@pytest.mark.parametrize("harm", ["missing", "cut"])
def test_harmed_shard_is_named(stored, tmp_path, harm):
    folder = shutil.copytree(stored.folder, tmp_path / "moved")
    dataset, shard = open_dataset(folder), folder / "shard-00001.h5"
    if harm == "missing":
        shard.unlink()
    else:
        shard.write_bytes(shard.read_bytes()[:-10])
    for attempt in (lambda: open_dataset(folder), lambda: dataset[4], lambda: dataset.read("label")):
        with pytest.raises(DatasetError, match=r"shard-00001\.h5"):
            attempt()


def test_newer_format_is_refused(stored, tmp_path):
    text = (stored.folder / "manifest.json").read_text()
    (tmp_path / "manifest.json").write_text(text.replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(DatasetError, match="Upgrade"):
        open_dataset(tmp_path)


def test_reading_loads_no_heavy_library(stored):
    program = (
        "import sys, simcore; data = simcore.open_dataset(sys.argv[1]); data[0], data.render(0);"
        "print({'jax', 'astropy', 'pydantic', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, stored.folder], text=True).strip() == "set()"


@pytest.mark.parametrize("run", [range(7), range(2, 7), range(3, 6), range(4, 5), range(3, 3), range(7, 7)], ids=str)
def test_run_of_episodes_is_that_part_of_the_whole_array(stored, run):
    whole = stored.read("measured/irradiance")
    np.testing.assert_array_equal(stored.read("measured/irradiance", run), whole[run.start : run.stop], strict=True)


@pytest.mark.parametrize("run", [range(8), range(-1, 2), range(0, 4, 2), [0, 1]], ids=str)
def test_run_outside_the_dataset_is_refused(stored, run):
    with pytest.raises(IndexError, match="7 episodes"):
        stored.read("label", run)
