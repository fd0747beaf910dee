"""Generation in real processes: several devices, Dask's workers, and kills."""

import os
import random
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster
from support import SETTINGS, assert_same, everything, tiny

import simcore
from simcore import DatasetError, SimcoreError, generate, open_dataset, verify

MANY = {"episodes": 60, "output.shard_episodes": 2, "output.full_frames": 3}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return everything(generate(tiny(MANY), tmp_path_factory.mktemp("expected")))


def assert_whole(folder, expected):
    assert verify(folder)
    assert_same(everything(open_dataset(folder)), expected)
    assert len(list(folder.iterdir())) == 31


def start(folder, *options):
    settings = [part for key, value in MANY.items() for part in ("--set", f"{key}={value}")]
    command = [sys.executable, "-m", "simcore", "generate", "six-scenes", "-o", folder, *SETTINGS, *settings, *options]
    return psutil.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, process_group=0)


def wait_for_shards(process, folder, count):
    while len(list(folder.glob("shard-*.h5"))) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def test_run_resumes_after_kills_and_ctrl_c(tmp_path, expected):
    moments = random.Random(0)
    for count, how in [(1, signal.SIGKILL), (8, signal.SIGINT), (16, signal.SIGKILL)]:
        with start(tmp_path) as process:
            wait_for_shards(process, tmp_path, count)
            time.sleep(moments.uniform(0, 0.02))
            process.send_signal(how)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode
        with pytest.raises(DatasetError, match="unfinished"):
            open_dataset(tmp_path)
    first = (tmp_path / "shard-00000.h5").stat().st_mtime_ns
    generate(tiny(MANY), tmp_path)
    assert_whole(tmp_path, expected)
    assert (tmp_path / "shard-00000.h5").stat().st_mtime_ns == first


def test_local_workers_stay_on_loopback_survive_a_kill_and_give_the_same_bits(tmp_path, expected):
    with start(tmp_path, "--workers", "2") as process:
        wait_for_shards(process, tmp_path, 2)
        workers = [child for child in process.children(recursive=True) if "spawn_main" in " ".join(child.cmdline())]
        sockets = [link for one in (process, *workers) for link in one.net_connections()]
        assert len(workers) == 2
        assert {link.laddr.ip for link in sockets} == {"127.0.0.1"}
        workers[0].kill()
        assert len(list(tmp_path.glob("shard-*.h5"))) < 30
        log = process.stderr.read()
    assert (process.returncode, "Traceback" in log) == (0, False), log
    assert_whole(tmp_path, expected)
    assert not psutil.wait_procs(workers, timeout=10)[1]


def test_ctrl_c_at_a_terminal_ends_the_workers_quietly(tmp_path):
    with start(tmp_path, "--workers", "2") as process:
        wait_for_shards(process, tmp_path, 2)
        workers = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in (log := process.stderr.read()), log
    assert process.returncode
    assert not psutil.wait_procs(workers, timeout=10)[1]


def test_the_manuals_slurm_script_gives_the_same_bits_and_leaves_nothing(tmp_path, expected):
    manual = (Path(__file__).parents[2] / "docs" / "scaling.md").read_text(encoding="utf-8")
    settings = [*SETTINGS, *(part for key, value in MANY.items() for part in ("--set", f"{key}={value}"))]
    python = shlex.quote(sys.executable)
    stand_ins = {
        "hostname": "echo 127.0.0.1",
        "srun": 'echo "$1" > srun-option; shift; exec "$@"',
        "simcore": f'[ "$1" = generate ] && set -- "$@" {shlex.join(settings)}\nexec {python} -m simcore "$@"',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o700)
    (tmp_path / "my.toml").write_text('extends = "six-scenes"')
    scratch = tmp_path / "scratch"
    job = {"SCRATCH": str(scratch), "SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "8"}
    with psutil.Popen(
        ["bash", "-c", re.search(r"#!/bin/bash.*?(?=```)", manual, re.DOTALL)[0]],
        cwd=tmp_path,
        env=os.environ | job | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        wait_for_shards(process, scratch / "my-dataset", 1)
        children = process.children(recursive=True)
        assert {link.laddr.ip for child in children for link in child.net_connections()} == {"127.0.0.1"}
        log = process.stderr.read()
    assert (process.returncode, "Traceback" in log) == (0, False), log
    assert re.search(r"Device: .* cores?, on a worker of the cluster, which has 1 now", log), log
    assert (tmp_path / "srun-option").read_text() == "--cpus-per-task=8\n"
    assert_whole(scratch / "my-dataset", expected)
    assert [path.name for path in scratch.iterdir()] == ["my-dataset"]
    assert not psutil.wait_procs(children, timeout=10)[1]


@pytest.fixture(scope="module")
def scheduler():
    """A cluster that someone else started. Its worker is a thread, so tests can change what it sees."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp", "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster.scheduler_address


def test_joined_cluster_gives_the_same_bits_and_is_left_running(scheduler, tmp_path, expected, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("simcore.engine.cluster._QUEUED", 4)
    generate(tiny(MANY), "relative", scheduler=scheduler)
    assert_whole(tmp_path / "relative", expected)
    with Client(scheduler, set_as_default=False) as client:
        assert client.submit(abs, -1).result() == 1


def test_worker_with_its_own_folder_of_that_name_is_an_error(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.touch", lambda *_: None)  # what the writer makes there does not reach it
    with pytest.raises(DatasetError, match="cannot see"):
        generate(tiny(MANY), tmp_path, scheduler=scheduler)
    assert [path.name for path in tmp_path.iterdir()] == ["manifest.json"]


def test_worker_with_another_device_is_refused(scheduler, tmp_path, monkeypatch):
    kinds = iter(["one"])
    monkeypatch.setattr("simcore.engine.planning.device_kind", lambda: next(kinds, "other"))
    with pytest.raises(DatasetError, match=r"device one, and the worker on .* has other"):
        generate(tiny(MANY), tmp_path, scheduler=scheduler)


def test_recipe_fault_on_a_worker_keeps_its_message(scheduler, tmp_path):
    with pytest.raises(simcore.RecipeError, match="min_separation"):
        generate(tiny({"release.min_separation": 5000}), tmp_path, scheduler=scheduler)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "from 1 to 256"),
        ({"workers": 1, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"scheduler": " "}, "address is empty"),
        ({"scheduler": "nonsense://x"}, "No Dask scheduler answers"),
    ],
)
def test_bad_cluster_is_refused(tmp_path, options, message):
    with pytest.raises(SimcoreError, match=message):
        generate(tiny(), tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_all_local_devices_are_used_and_give_the_same_bits(tmp_path, expected):
    program = f"""
import jax, simcore
from simcore.device import Kernel
used, run = set(), Kernel.__call__
def noting(kernel, *arguments):
    result = run(kernel, *arguments)
    used.update(jax.tree.leaves(result)[0].devices())
    return result
Kernel.__call__ = noting
recipe = {tiny(MANY).resolved()!r}
simcore.generate(recipe, {str(tmp_path)!r})
assert used == set(jax.devices()) and len(used) == 2, used
used.clear()
with jax.default_device(jax.devices()[1]):
    simcore.simulate(recipe, range(200))
assert used == {{jax.devices()[1]}}, used
"""
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"JAX_NUM_CPU_DEVICES": "2"})
    assert_whole(tmp_path, expected)
