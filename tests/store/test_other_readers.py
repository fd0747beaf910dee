"""Shards in xarray and netCDF4, and beside them."""

import warnings

import h5py
import numpy as np
import pytest
import xarray
from support import assert_same, everything, tiny

import simcore

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "numpy.ndarray size changed")  # which NumPy itself silences outside pytest
    import netCDF4


def test_dataset_is_read_while_its_shards_are_open_elsewhere(stored):
    expected, shards = everything(stored), sorted(stored.folder.glob("*.h5"))
    with (
        h5py.File(shards[0]),
        xarray.open_dataset(shards[1], engine="h5netcdf"),
        h5py.File(shards[2], locking=False),
    ):
        assert_same(everything(simcore.open_dataset(stored.folder)), expected)
        assert simcore.verify(stored.folder)
        assert simcore.generate(stored.recipe, stored.folder).manifest == stored.manifest


def test_shard_opens_as_a_tree_and_its_start_is_not_taken_for_utc(stored):
    with xarray.open_datatree(stored.folder / "shard-00001.h5", engine="h5netcdf") as tree:
        found = tree["truth/intensity"].sel(episode=4, band="mlwir")
        assert found.dims == ("object", "view", "frame")
        np.testing.assert_array_equal(found, stored[4]["truth/intensity"][:, :, 1])
        assert tree["start_time"].sel(episode=3).item() == np.datetime64("2021-03-21T00:00:37", "ns").astype(int)
        assert (tree["start_time"].dtype, tree["chips"].dtype) == (np.int64, np.uint16)


@pytest.mark.parametrize(
    ("engine", "name"),
    [
        ("netcdf4", "measured/irradiance"),
        ("h5netcdf", "sensor/position"),
        ("netcdf4", "truth/parameters/release.speed"),
    ],
)
def test_group_of_all_shards_opens_as_one_by_episode(stored, engine, name):
    group, _, variable = name.rpartition("/")
    shards = sorted(stored.folder.glob("*.h5"), reverse=True)
    with xarray.open_mfdataset(shards, group=group, engine=engine, data_vars="all") as whole:
        assert whole["episode"].values.tolist() == list(range(7))
        np.testing.assert_array_equal(whole[variable], stored.read(name), strict=True)
        assert "band" not in whole.dims or whole["band"].values.tolist() == stored.bands


@pytest.mark.filterwarnings("ignore::simcore.SaturationWarning")
@pytest.mark.parametrize("tried_first", [1, 11_000], ids=["unused", "the sky's count"])
def test_netcdf_masks_no_count(tmp_path, monkeypatch, tried_first):
    monkeypatch.setattr("simcore.store.shard_writer._UNUSUAL_COUNT", tried_first)
    data = simcore.generate(tiny({"episodes": 1, "sensor.gain": 1, "output.full_frames": 1}), tmp_path)
    with netCDF4.Dataset(tmp_path / "shard-00000.h5") as file:
        for name in ("chips", "frames"):
            counts = file[name][:]
            assert (counts.max(), np.ma.count_masked(counts)) == (65535, 0)
            np.testing.assert_array_equal(counts.data, data.read(name), strict=True)
    assert (counts == tried_first).any() == (tried_first > 1)
