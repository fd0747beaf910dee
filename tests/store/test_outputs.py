"""An output replaces only its own kind, and a folder has one writer."""

import errno
import io
import json
import os
import re
import resource
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, everything

import simcore
from simcore import DatasetError, SimcoreError, export
from simcore.store.kinds import Kind
from simcore.store.locking import sole_writer
from simcore.store.outputs import replacing

STORED = Path(__file__).parents[1] / "stored"
np.savez(_arrays := io.BytesIO(), label=[1], classes=["a"], scenes=["s"], bands=["b"])
np.savez(_own_arrays := io.BytesIO(), label=[1])
OUTPUTS = {
    Kind.MODEL: (STORED / "paper-v1.npz").read_bytes(),
    Kind.OUTLINE_MODEL: (STORED / "outline-paper-v1.npz").read_bytes(),
    Kind.ARRAYS: _arrays.getvalue(),
    Kind.SERIES: b"# x\n@problemName simcore\n@data\n",
    Kind.CURVES: b"episode,object,scene,class,view,band,frame,time,irradiance\n",
    Kind.PREDICTIONS: "\ufeffepisode;object;predicted\r\n0;0;a\r\n".encode(),
    Kind.PAGE: (Path(simcore.__file__).parent / "report" / "templates" / "page.html").read_bytes(),
    Kind.PLOT: b"\x89PNG\r\n\x1a\n",
    Kind.BENCHMARK: json.dumps({"format": "simcore-bench"}, indent=1).encode(),
    Kind.REPORT: json.dumps({"format": "simcore-evaluation"}).encode(),
}
INPUTS = {
    "my.toml": b"not = finished =",
    "recipe.csv": b'# mine\nextends = "six-scenes"\n',
    "w1.csv": b"wavelength,response\n3.1,0.5\n",
    "w1.ts": b"3.1 0.5\n3.2 0.6\n",
    "omm.json": b'[{"OBJECT_NAME": "A"}]',
    "part.glb": b"glTF\x02\0\0\0",
    "notes": b"mine",
    "fit.csv": b"time,magnitude,predicted\n1,2,3\n",
    "thesis.html": b"<!doctype html><p>Mine",
    "mine.npz": _own_arrays.getvalue(),
    "copy.npz": (STORED / "dataset-v1" / "shard-00001.h5").read_bytes(),
}


def write(path, content, **options):
    with replacing(path, **options) as partial:
        partial.write_bytes(content)


@pytest.mark.parametrize("old", OUTPUTS)
def test_output_replaces_only_its_own_kind_whatever_the_name(tmp_path, old):
    path = tmp_path / "out.csv"
    for new, content in OUTPUTS.items():
        path.write_bytes(OUTPUTS[old])
        if new == old:
            write(path, content + b"\n")
            assert path.read_bytes() == content + b"\n"
            continue
        with pytest.raises(SimcoreError, match=f"is {re.escape(old)}, which"):
            write(path, content)
        with pytest.raises(SimcoreError, match=f"is {re.escape(old)}, which"):
            replacing(path, kind=new).__enter__()
        assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], OUTPUTS[old])


@pytest.mark.parametrize("name", INPUTS)
def test_file_that_is_no_output_is_refused_before_the_work(tmp_path, name):
    (tmp_path / name).write_bytes(INPUTS[name])
    with pytest.raises(SimcoreError, match="which this output would replace"):
        replacing(tmp_path / name).__enter__()


def test_empty_or_damaged_output_is_replaced(tmp_path):
    model = OUTPUTS[Kind.MODEL]
    for name, old in [("model.npz", model[:500]), ("empty", b"")]:
        (tmp_path / name).write_bytes(old)
        write(tmp_path / name, model)
        assert (tmp_path / name).read_bytes() == model


@pytest.mark.parametrize("kind", ["npz", "ts", "csv"])
def test_export_replaces_its_earlier_self_and_no_model(stored, tmp_path, kind):
    export(stored, kind, tmp_path / "out")
    size = (tmp_path / "out").stat().st_size
    export(stored, kind, tmp_path / "out", episodes=[0])
    assert (tmp_path / "out").stat().st_size < size
    with pytest.raises(SimcoreError, match="is a model"):
        export(stored, kind, shutil.copy(STORED / "paper-v1.npz", tmp_path / f"model.{kind}"))


def test_no_file_of_a_dataset_is_replaced_or_forged(tmp_path):
    (tmp_path / "shard-00000.h5").touch()
    (tmp_path / "link.csv").symlink_to(tmp_path / "shard-00000.h5")
    meshes = [f"mesh-{'0' * 32}.{suffix}" for suffix in ("obj", "stl", "ply", "glb")]
    for name in ["link.csv", "shard-00007.h5", "manifest.json", "checksums.partial", ".simcore.lock", *meshes]:
        with pytest.raises(SimcoreError, match="part of a dataset"):
            write(tmp_path / name, b"")
    write(tmp_path / "curves.csv", OUTPUTS[Kind.CURVES])


@pytest.mark.parametrize("kind", ["npz", "csv", "fits", "coco"])
def test_full_disk_names_the_output(stored, tmp_path, kind):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(SimcoreError, match=f"{tmp_path / kind} cannot be written"):
            export(stored, kind, tmp_path / kind)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_second_export_into_a_folder_is_refused_and_the_first_is_whole(stored, tmp_path):
    def start_another(*_):
        with pytest.raises(SimcoreError, match="Another process is writing"):
            export(stored, "coco", tmp_path / "out")

    export(stored, "fits", tmp_path / "out", episodes=[0], progress=start_another)
    assert [path.suffix for path in (tmp_path / "out").iterdir()] == [".fits"] * 4


@pytest.fixture
def without_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr("simcore.store.locking._LEASE_SECONDS", 0.5)


@pytest.mark.parametrize("without_flock", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP], indirect=True)
def test_folder_has_one_writer_without_flock(without_flock, tmp_path):
    with sole_writer(tmp_path), ThreadPoolExecutor(1) as pool, pytest.raises(DatasetError, match="Another process"):
        pool.submit(sole_writer(tmp_path).__enter__).result()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("without_flock", [errno.ENOLCK], indirect=True)
def test_run_takes_over_from_one_killed_on_another_machine_without_flock(without_flock, stored, tmp_path):
    lease = tmp_path / ".simcore.lease"
    with sole_writer(tmp_path):
        left = lease.read_text().replace(socket.gethostname(), "elsewhere")
    lease.write_text(left)
    assert_same(everything(simcore.generate(stored.recipe, tmp_path)), everything(stored))
    assert len(list(tmp_path.iterdir())) == 4
