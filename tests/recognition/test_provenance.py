"""A model knows its training episodes, and they are not passed off as a test."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import simcore_command, tiny
from typer.testing import CliRunner

from simcore import SimcoreError
from simcore.cli.main import app
from simcore.engine.cast import Cast
from simcore.recognition import TrainingOverlapWarning, load_model, recognize, train
from simcore.recognition.predictions import write_predictions
from simcore.recognition.provenance import TrainingRecord

STORED = Path(__file__).parents[1] / "stored"
TRAINING = [1, 2, 4, 5]
RENAMED = {"objects": {f"other_{name}": item for name, item in tiny().resolved()["objects"].items()}}
BY_PLACE = {"objects_per_episode": 2}


class Described:
    """All that a record reads of a dataset."""

    def __init__(self, overrides):
        removed = {f"objects.{name}": False for name in tiny().objects if "objects" in overrides}
        recipe = tiny(overrides | removed)
        self.recipe, self.phases = recipe.resolved(), Cast(recipe, np.arange(3)).angles["motion.spin_phase"]


@pytest.fixture(scope="module")
def model(stored, tmp_path_factory):
    train(stored, episodes=TRAINING).save(path := tmp_path_factory.mktemp("model") / "model.npz")
    return path


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ({}, {"episodes": 99, "description": "A test", "output.chip_size": 0}, True),
        ({}, {"sensor.read_noise": 5, "window.start": "20 s"}, True),
        ({}, {"objects.heavy_decoy": False}, True),
        (BY_PLACE, BY_PLACE | RENAMED, True),
        ({}, {"seed": 1}, False),
        (BY_PLACE, BY_PLACE | {"seed": 1}, False),
        ({}, RENAMED, False),
        ({}, BY_PLACE, False),
    ],
)
def test_episodes_are_the_same_exactly_where_the_simulator_repeats_an_objects_draws(first, second, is_same):
    trained, tested = Described(first), Described(second)
    assert np.isin(tested.phases, trained.phases).any() == is_same
    record = TrainingRecord.of_dataset(trained, np.arange(3))
    assert record.has_episodes(tested, np.arange(4)).tolist() == [is_same] * 3 + [False]


@given(st.sets(st.integers(0, 20), min_size=1))
def test_record_holds_any_choice_of_episodes(stored, episodes):
    record = TrainingRecord.of_dataset(stored, np.repeat(list(episodes), 2))
    assert set(np.flatnonzero(record.has_episodes(stored, np.arange(25)))) == episodes


def test_python_leaves_training_objects_out_unless_they_are_asked_for(model, stored, altered):
    with pytest.warns(TrainingOverlapWarning, match="4 of the episodes"):
        assert recognize(model, stored).episode.tolist() == [0, 0, 3, 3, 6, 6]
    with pytest.raises(SimcoreError, match=r"trained on each of these episodes .* another seed"):
        recognize(model, stored, episodes=[1, 2])
    found = recognize(model, stored, include_training=True)
    assert found.episode[found.in_training].tolist() == np.repeat(TRAINING, 2).tolist()
    assert len(recognize(model, altered(stored, edit=lambda manifest: manifest["recipe"].update(seed=1))).episode) == 14


def test_commands_mark_training_objects_and_score_the_others(model, stored, altered, tmp_path):
    folder = altered(stored, edit=lambda manifest: manifest["recipe"].update(description="A test set")).folder
    table = tmp_path / "predictions.csv"
    assert json.loads(simcore_command("recognize", model, folder, "-o", table, "--json"))["in_training"] == 8
    header, *rows = csv.reader(table.read_text().splitlines())
    assert header == ["episode", "object", "predicted", *stored.classes, "in_training"]
    assert [row[-1] for row in rows[::2]] == list("0110110")
    left_out, included = (simcore_command("score", folder, table, *more) for more in ([], ["--include-training"]))
    assert "8 objects that the model was trained on are left out" in left_out
    assert "of 6 objects" in left_out
    assert "included, so this is no test" in included
    assert "of 14 objects" in included

    simcore_command("recognize", model, folder, "-o", table, "--episodes", "6:")
    assert "in_training" not in table.read_text()


def test_mark_that_first_comes_in_a_later_batch_gives_every_row_its_cell(tmp_path):
    batches = [([(f'a,\n"{n}',)], np.array([0]), np.array([[1.0]]), np.array([n == 1])) for n in range(3)]
    assert write_predictions(tmp_path / "a.csv", ["é"], batches, ["file"]).in_training == 1
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["file", "predicted", "é", "in_training"]
    assert rows == [[f'a,\n"{n}', "é", "1", mark] for n, mark in enumerate("010")]


def test_model_of_version_1_says_that_it_cannot_tell_and_a_new_one_is_of_version_2(model, tmp_path, monkeypatch):
    monkeypatch.setattr("simcore.cli.recognition.use_compilation_cache", lambda: None)
    load_model(STORED / "best-v1.npz").save(tmp_path / "again.npz")
    arguments = ["recognize", tmp_path / "again.npz", STORED / "dataset-v1", "-o", tmp_path / "a.csv"]
    assert "has no record of what it was trained on" in CliRunner().invoke(app, list(map(str, arguments))).stderr
    with np.load(model) as arrays:
        assert json.loads(arrays["header"].item())["version"] == 2
