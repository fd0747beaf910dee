"""Datasets that simcore 0.1.0 wrote without whole frames, and the frames that it rendered for their episode 1."""

from pathlib import Path

import numpy as np
import pytest

import simcore

STORED = Path(__file__).parents[1] / "stored" / "simulation-2"


def without(*names):
    def edit(manifest):
        for name in names:
            del manifest["layout"]["arrays"][name]

    return edit


@pytest.mark.parametrize("name", ["chips", "curves", "resolved"])
def test_frames_are_those_that_the_earlier_release_rendered(name):
    """`chips` has points and no truth, `curves` only truth/intensity, and `resolved` chips and truth/bounds."""
    with np.load(STORED / "frames.npz") as frames:
        expected = frames[name].astype(int)
    data = simcore.open_dataset(STORED / name)
    assert simcore.verify(data)
    assert expected.max() > 2000
    assert np.abs(data.render(1) - expected).max() <= 1
    assert np.abs(data.render(1, 1, "lwir", [1, 0]) - expected[1, 1, ::-1]).max() <= 1


def test_frame_that_is_not_determined_is_refused_with_the_release_that_draws_it(altered):
    bare = altered(simcore.open_dataset(STORED / "curves"), edit=without("truth/intensity"))
    with pytest.raises(
        simcore.DatasetError, match=r"no truth/intensity. Render it with simcore 0.1.0 \(commit 7db5891"
    ):
        bare.render(1)

    def widen(shard):
        shard["truth/bounds"][:, :, 1, :, :2] -= 12

    cut_off = altered(simcore.open_dataset(STORED / "resolved"), widen)
    assert cut_off.render(1, view=0).max() > 2000
    with pytest.raises(simcore.DatasetError, match=r"view 1 of frame 0 cannot be drawn: its chips are too small"):
        cut_off.render(1)
