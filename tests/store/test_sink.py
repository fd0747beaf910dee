import resource

import h5py
import numpy as np
import pytest

from simcore.store.sink import Sink


@pytest.mark.parametrize("room", [0, 1000, 5000, 50_000])
def test_hdf5_reads_back_what_did_not_fit_and_closes_cleanly(tmp_path, room):
    limits, values = resource.getrlimit(resource.RLIMIT_FSIZE), np.arange(100_000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with Sink(tmp_path / "shard") as sink, h5py.File(sink, "w") as file:
            file["values"] = values
            file.flush()
            found = file["values"][()]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    np.testing.assert_array_equal(found, values)
    with pytest.raises(OSError, match="too large"):
        sink.check()
