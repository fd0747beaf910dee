"""What version 1 wrote must open, whole, in every later release. The files in `stored/` are never rewritten."""

import json
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

import simcore
from simcore.recognition import recognize

STORED = Path(__file__).with_name("stored")
EXPECTED = json.loads((STORED / "expected-v1.json").read_text())


def test_version_1_dataset_opens_whole():
    assert simcore.verify(STORED / "dataset-v1")
    data = simcore.open_dataset(STORED / "dataset-v1")
    assert (len(data), data.classes) == (4, ["master_cabin", "heavy_decoy"])
    assert {name: sha256(data.read(name).tobytes()).hexdigest()[:16] for name in data.names} == EXPECTED["arrays"]
    np.testing.assert_array_equal(np.stack([item["chips"] for item in data]), data.read("chips"))
    np.testing.assert_array_equal(data.render(0), data.read("frames")[0])
    assert simcore.load_recipe(data.recipe).window.frames == 8


@pytest.mark.parametrize("method", ["best", "paper"])
def test_version_1_model_gives_its_scores(method):
    found = recognize(STORED / f"{method}-v1.npz", STORED / "dataset-v1")
    np.testing.assert_allclose(found.scores, EXPECTED[method], atol=0.01)
