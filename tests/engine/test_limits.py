import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import SIX_SCENES, tiny

import simcore
from simcore import DatasetError, SimcoreError

# The command, with at most 4 GB of data and 20 s of processor time.
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (4 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from simcore.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("model.facets = 1000000000", "32,768"),
        ('window.frame_rate = "1e6 Hz"', "The limit is 100,000"),
        ("sensor.pixels = [1000000, 1000000]", "8,192"),
        ("objects_per_episode = 1000000", "256"),
        ("episodes = 2000000000", "The limit is 100,000"),
        ('output.chip_size = 256\nwindow.frame_rate = "100 Hz"', "The limit is 500 MB"),
        ("#" * 10_000_001, "The limit is 10 MB"),
        ("description = " + "[" * 100_000, "nests"),
        ("a." * 100_000 + "a = 1", "nests"),
        ("\n".join(f"scenes.s{number}.start = 0" for number in range(100_000)), "2,000"),
    ],
    ids=["facets", "frames", "pixels", "objects", "shards", "episode", "file", "lists", "tables", "scenes"],
)
def test_recipe_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path, lines, words):
    (tmp_path / "big.toml").write_text(f'extends = "six-scenes"\n{lines}\n')
    command = [sys.executable, "-c", CAPPED, "generate", tmp_path / "big.toml", "-o", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, words in result.stderr, len(result.stderr) < 500) == (1, True, True), result.stderr[
        -600:
    ]
    assert not (tmp_path / "out").exists()


def test_arrays_that_cannot_fit_in_memory_are_refused():
    huge = simcore.load_recipe(SIX_SCENES, {"sensor.pixels": [8192, 8192], "window.frame_rate": "200 Hz"})
    for attempt in (
        lambda: simcore.simulate(SIX_SCENES, range(10**5), frames=True),
        lambda: simcore.simulate(SIX_SCENES, range(2 * 10**9)),
        lambda: simcore.render(huge, 0),
    ):
        with pytest.raises(SimcoreError, match=r"this machine has|do not fit in memory"):
            attempt()


@pytest.mark.parametrize(
    "output",
    [{"full_frames": 0}, {"full_frames": "all"}, {"chip_size": 0, "full_frames": 0, "shard_episodes": 1}],
    ids=str,
)
def test_expected_size_is_within_a_tenth(tmp_path, output):
    told = {}
    data = simcore.generate(
        tiny({"episodes": 30, "output": output}), tmp_path, lambda what, _, total: told.update({what: total})
    )
    assert told["expected bytes"] == pytest.approx(sum(shard.bytes for shard in data.manifest.shards), rel=0.1)


def test_what_cannot_fit_the_disk_is_refused_and_what_is_there_does_not_count(tmp_path, monkeypatch):
    recipe = tiny({"output.shard_episodes": 1, "output.full_frames": 0})
    shard = simcore.generate(recipe, tmp_path / "old").manifest.shards[0]
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=2 * shard.bytes))
    with pytest.raises(DatasetError, match=r"needs about 0\.\d MB, and its disk has 0\.\d MB free"):
        simcore.generate(recipe, tmp_path / "new" / "data")
    assert not (tmp_path / "new").exists()
    (tmp_path / "old" / shard.file).unlink()
    assert len(simcore.generate(recipe, tmp_path / "old")) == 7
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(DatasetError, match="needs about"):
        simcore.generate(simcore.load_recipe(recipe, {"episodes": 8}), tmp_path / "old")
