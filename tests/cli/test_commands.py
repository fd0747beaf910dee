import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from support import SETTINGS, SIX_SCENES, tiny

import simcore
from simcore.cli.progress import progress_display

# The command, in a process where any use of a socket is an error.
OFFLINE = """
import sys
def refuse(event, _):
    if event.startswith("socket.") and event != "socket.gethostname":
        raise SystemError(event)
sys.addaudithook(refuse)
from simcore.cli.main import main
main()
"""


def run(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", OFFLINE, *map(str, arguments)], capture_output=True, text=True, **options
    )


def test_generate_runs_offline_in_an_empty_home_without_a_warning(tmp_path):
    (tmp_path / "home").mkdir()
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "JAX_"))}
    environment |= {"HOME": str(tmp_path / "home"), "PYTHONWARNINGS": "default"}
    first = run("generate", "six-scenes", "-o", tmp_path / "out", *SETTINGS, "--json", env=environment)
    size = float(first.stderr.split()[2])
    assert size == pytest.approx(json.loads(first.stdout)["bytes"] / 1e6, abs=0.1)
    # How many lines of progress come between the first and the last depends on the machine's speed.
    progress = r"((frames: \d+ of 16|episodes: \d of 7)\n)*"
    assert first.returncode == 0
    head = f"Expected size: {size} MB\\.\nDevice: CPU, \\d+ cores?\\.\n"
    assert re.fullmatch(f"{head}{progress}episodes: 7 of 7\n", first.stderr), first.stderr
    assert json.loads(first.stdout)["objects"] == 14
    np.testing.assert_array_equal(
        simcore.open_dataset(tmp_path / "out").read("chips"), simcore.simulate(tiny())["chips"]
    )

    kernels = sorted((tmp_path / "home").rglob("*-cache"))
    changes = ("--set", "sensor.gain=1", "--set", "seed=5", "--set", "episodes=3")
    second = run("generate", "six-scenes", "-o", tmp_path / "bright", *SETTINGS, *changes, env=environment)
    assert second.returncode == 0
    assert "measurements are saturated" in second.stderr
    assert kernels
    assert sorted((tmp_path / "home").rglob("*-cache")) == kernels


def test_ctrl_c_that_is_swallowed_still_stops_the_work():
    with progress_display() as progress:
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            progress("episodes", 1, 2)


def test_printed_recipe_is_the_built_in_one(tmp_path):
    assert "\nsix-scenes  Five classes" in run("recipes").stdout
    assert "six-scenes" in json.loads(run("recipes", "--json").stdout)
    (tmp_path / "my.toml").write_text(run("recipes", "six-scenes").stdout)
    assert simcore.load_recipe(tmp_path / "my.toml") == SIX_SCENES


def test_info_describes_a_dataset(stored):
    assert "14 objects in 7 episodes (4 with whole frames)" in run("info", stored.folder).stdout
    summary = json.loads(run("info", stored.folder, "--json").stdout)
    assert summary["arrays"]["frames"]["shape"] == [4, 2, 2, 4, 200, 224]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("generate six-scenes -o out --set sensor.focal_lenght=2m", "Did you mean focal_length?"),
        ("generate six-scenes -o out --set episodes", "KEY=VALUE"),
        ("generate six-scene -o out", "Did you mean six-scenes?"),
        ("recipes six", "six-scenes"),
        ("info .", "no manifest.json"),
    ],
)
def test_mistake_is_one_line_without_jax_or_a_traceback(tmp_path, arguments, words):
    result = run(*arguments.split(), cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    *imports, message = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert words in message
    assert all(line.startswith("import time:") and not line.endswith(" jax") for line in imports)
    assert not list(tmp_path.iterdir())


def test_subpackages_need_no_import_of_their_own():
    program = "import simcore; simcore.bench.run, simcore.recognition.outlines.train; assert not hasattr(simcore, 'x')"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_importing_the_library_changes_no_global_state():
    program = (
        "import os, jax; state = lambda: (dict(os.environ), dict(jax.config.values)); before = state();"
        "import simcore; [getattr(simcore, name) for name in simcore.__all__]; assert state() == before"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
