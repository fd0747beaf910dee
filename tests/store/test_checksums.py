"""A flipped bit is refused by every reader."""

import shutil

import h5py
import numpy as np
import pytest
from support import assert_same, everything, tiny

import simcore
from simcore import DatasetError, open_dataset
from simcore.store.chunks import compress, decompress


def flip(path, offset, bit=0):
    with path.open("rb+") as file:
        file.seek(offset)
        value = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([value ^ 1 << bit]))


def test_flipped_bit_in_any_array_is_refused_by_h5py_and_by_every_reader(stored, tmp_path):
    data = open_dataset(shutil.copytree(stored.folder, tmp_path / "copy"))
    path, dice = data.folder / "shard-00000.h5", np.random.default_rng(0)
    data[0]  # what was checked before the damage must be checked again
    for name in data.names:
        with h5py.File(path) as file:
            chunk = file[name].id.get_chunk_info(0)
        # The ends of a deflate stream have bits that mean nothing.
        margin = 200 * (name in ("chips", "frames"))
        place = chunk.byte_offset + dice.integers(margin, chunk.size - margin), dice.integers(8)
        flip(path, *place)
        with h5py.File(path) as file, pytest.raises(OSError, match=r"filter|checksum"):
            file[name][()]
        attempts = [lambda name=name: data.read(name)]
        if name == "frames":
            attempts += [lambda: data.render(0)]
        elif name != "imaged_episode":
            attempts += [lambda: data[0], lambda name=name: data.select(name, "object")[0]]
        for attempt in attempts:
            with pytest.raises(DatasetError, match=r"shard-00000\.h5 is damaged"):
                attempt()
        flip(path, *place)
    assert_same(everything(data), everything(stored))


def test_flipped_bit_in_an_arrays_header_or_index_is_refused(stored, tmp_path):
    folder = shutil.copytree(stored.folder, tmp_path / "copy")
    path = folder / "shard-00000.h5"
    with h5py.File(path) as file:
        header, first = h5py.h5o.get_info(file["chips"].id).addr, file["chips"].id.get_chunk_info(0).byte_offset
    index = path.read_bytes().index(first.to_bytes(8, "little"))
    for offset in [*range(header, header + 200, 13), *range(index, index + 60, 7)]:
        flip(path, offset)
        with pytest.raises(DatasetError, match="is damaged"):
            open_dataset(folder).read("chips")
        flip(path, offset)


def test_no_flipped_bit_in_a_compressed_chunk_gives_other_counts():
    counts = np.random.default_rng(0).poisson(1100, 200).astype(np.uint16)
    chunk, refused = compress(counts), 0
    for bit in range(8 * len(chunk)):
        damaged, found = bytearray(chunk), np.empty_like(counts)
        damaged[bit // 8] ^= 1 << bit % 8
        try:
            decompress(bytes(damaged), found)
        except ValueError:
            refused += 1
        else:
            np.testing.assert_array_equal(found, counts)
    assert refused > 7 * len(chunk)


@pytest.mark.parametrize("chunk_bytes", [1, 700])
def test_arrays_of_many_chunks_read_as_in_h5py_and_only_a_damaged_chunk_is_refused(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr("simcore.store.chunks._CHUNK_BYTES", chunk_bytes)
    data = simcore.generate(tiny({"episodes": 13, "output.full_frames": 0}), tmp_path)
    path, name = tmp_path / "shard-00000.h5", "measured/irradiance"
    with h5py.File(path) as file:
        expected = {key: file[key][()] for key in data.names if "imaged" not in key and key != "frames"}
        last = file[name].id.get_chunk_info_by_coord((12 - 12 % file[name].chunks[0], 0, 0, 0, 0))
    assert_same({key: data.read(key) for key in expected}, expected)
    for first, stop in np.sort(np.random.default_rng(0).integers(14, size=(20, 2))).tolist():
        np.testing.assert_array_equal(data.read(name, range(first, stop)), expected[name][first:stop])
    for _ in range(2):  # unchecked, and then checked
        items = open_dataset(tmp_path).select([name, "time"], "object")
        np.testing.assert_array_equal([item[name] for item in items], np.concatenate(expected[name]))
        np.testing.assert_array_equal(items[3]["time"], expected["time"])
    flip(path, last.byte_offset)
    np.testing.assert_array_equal(data.read(name, range(9)), expected[name][:9])
    with pytest.raises(DatasetError, match="measured/irradiance does not match its checksum"):
        data[12]
