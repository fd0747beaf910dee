import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawings import CLASSES, drawn, lobed, write_classes
from PIL import Image
from support import simcore_command

import simcore
from simcore import SimcoreError, recognition
from simcore.recognition import TrainingOverlapWarning, outlines
from simcore.recognition.outlines import paper
from simcore.recognition.outlines.degrading import occluded, with_noise
from simcore.recognition.outlines.lessons import Lesson
from simcore.recognition.outlines.levels import above_background
from simcore.recognition.outlines.sources import open_gallery
from simcore.threads import no_progress

STORED = Path(__file__).parents[2] / "stored"
NAMES = sorted(CLASSES)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    root = tmp_path_factory.mktemp("images")
    write_classes(root / "train", 8, 0)
    write_classes(root / "test", 4, 1)
    return root


@pytest.fixture(scope="module")
def models(images):
    return {method: outlines.train(images / "train", method) for method in ("best", "paper")}


@pytest.fixture(scope="module")
def close_range(tmp_path_factory):
    """Two classes of one kind of shape, which share their kernels, with a flawed detector."""
    kept = ("drum_satellite", "module")
    others = {f"objects.{name}": False for name in simcore.load_recipe("close-range").objects if name not in kept}
    flaws = {"sensor.dead_pixels": 0.01, "sensor.hot_pixels": 0.01, "sensor.gain_nonuniformity": 0.05}
    recipe = simcore.load_recipe(
        "close-range", others | flaws | {"episodes": 20, "output.full_frames": 0, "window.duration": "0.2 s"}
    )
    return simcore.generate(recipe, tmp_path_factory.mktemp("close") / "data")


def fresh(count, seed, **where):
    random = np.random.default_rng(seed)
    return np.stack([drawn(lobed(CLASSES[name], random), **where) for name in NAMES * count]), np.tile(
        np.arange(3), count
    )


@pytest.mark.parametrize("method", ["best", "paper"])
def test_model_knows_its_shapes_at_other_sizes_and_places_and_after_saving(models, method, tmp_path):
    models[method].save(tmp_path / "model")
    loaded = outlines.load_model(tmp_path / "model")
    assert (loaded.classes, loaded.images, loaded.accuracy) == (NAMES, 24, 1)
    for where in ({}, {"size": (400, 300), "radius": 50, "centre": 90 + 300j}):
        pictures, truth = fresh(4, 5, **where)
        found = loaded.predict(255 - pictures)
        np.testing.assert_array_equal(found.predicted, truth)
        np.testing.assert_allclose(found.scores.sum(axis=1), 1)
        np.testing.assert_array_equal(found.scores, models[method].predict(255 - pictures).scores)


def test_best_copes_with_noise_and_occlusion_better_than_the_paper(models):
    (pictures, truth), random = fresh(30, 6), np.random.default_rng(0)
    levels = above_background(pictures)
    assert np.mean(models["best"].predict(with_noise(levels, -5, random)).predicted == truth) > 0.9
    hidden = occluded(levels, 0.35, random)
    best, of_paper = (np.mean(model.predict(hidden).predicted == truth) for model in models.values())
    assert best > max(0.85, of_paper + 0.1)


def test_selection_drops_descriptors_that_say_nothing(monkeypatch):
    random, labels = np.random.default_rng(0), np.arange(120) % 3
    values = random.standard_normal((120, 21)) * 0.01
    values[:, 4], values[:, 9] = values[:, 4] + (labels == 1), values[:, 9] + (labels == 2)
    monkeypatch.setattr(paper, "features", lambda _: values)
    classifier, accuracy = paper.fit(Lesson(None, labels, np.arange(120), np.zeros(120, bool)), random, no_progress)
    assert {4, 9} <= set(classifier.kept)
    assert len(classifier.kept) <= 4
    assert accuracy == 1


def test_blank_and_broken_images_are_undecided_and_the_rest_goes_on(models, images, tmp_path):
    tree = shutil.copytree(images / "test", tmp_path / "tree")
    Image.new("L", (50, 40), 200).save(tree / "=blank.png")
    (tree / "star" / "cut.png").write_bytes((tree / "star" / "0.png").read_bytes()[:90])
    (tree / "empty").mkdir()
    (tree / "notes.txt").write_text("not an image")
    models["best"].save(tmp_path / "model.npz")
    summary = json.loads(
        simcore_command("outline", "recognize", tmp_path / "model.npz", tree, "-o", tmp_path / "p.csv", "--json")
    )
    assert [(one["image"], one["fault"][:14]) for one in summary["undecided"]] == [
        ("=blank.png", "shows no objec"),
        ("star/cut.png", "cannot be read"),
    ]
    header, *rows = csv.reader((tmp_path / "p.csv").read_text().splitlines())
    assert header == ["file", "predicted", *NAMES]
    expected = {f"{name}/{number}.png": name for name in NAMES for number in range(4)}
    assert {row[0]: row[1] for row in rows} == expected | {"'=blank.png": "undecided", "star/cut.png": "undecided"}

    trained = json.loads(
        simcore_command("outline", "train", tree, "-o", tmp_path / "other.npz", "--method", "paper", "--json")
    )
    assert (trained["images"], len(trained["skipped"])) == (12, 3)
    with pytest.raises(SimcoreError, match="named like an image"):
        simcore_command("outline", "train", tree, "-o", tree / "star" / "0.png")


def test_one_image_a_class_is_enough_to_train(tmp_path):
    model = outlines.train(write_classes(tmp_path / "few", 1, 0), "paper")
    assert model.predict(fresh(1, 3)[0]).predicted.tolist() == [0, 1, 2]


def test_chips_of_a_flawed_detector_are_learnt_recognised_and_scored(close_range, tmp_path):
    folder, model, table = close_range.folder, tmp_path / "model.npz", tmp_path / "p.csv"
    simcore_command("outline", "train", folder, "-o", model, "--method", "paper", "--episodes", "0:12")
    simcore_command("outline", "recognize", model, folder, "-o", table, "--episodes", "12:")
    assert table.read_text().startswith("episode,object,view,frame,predicted,drum_satellite,module\n12,0,0,0,")
    scored = recognition.score(folder, [table], subset=True)
    assert (scored["objects"], scored["files"][0]["accuracy"]) == (32, 1)

    levels = np.concatenate(
        [stack for stacks in open_gallery(close_range).batches(lambda batch: batch.stacks) for stack in stacks]
    )
    points = outlines.outlines_of(levels).points
    area = np.sum((points.conj() * np.roll(points, -1, axis=1)).imag, axis=1) / 2
    np.testing.assert_allclose(area, close_range.read("truth/mask").sum(axis=(-2, -1)).ravel(), rtol=0.25)
    trained, tested = open_gallery(close_range).split(0)
    assert (len(trained), len(tested)) == (44, 36)


def test_training_chips_are_marked_and_not_scored_nor_returned(close_range, tmp_path):
    model, table = tmp_path / "model.npz", tmp_path / "p.csv"
    outlines.train(close_range, "paper", range(4, 12)).save(model)
    summary = json.loads(simcore_command("outline", "recognize", model, close_range.folder, "-o", table, "--json"))
    scored = recognition.score(close_range, [table])
    assert (summary["in_training"], scored["in_training"], scored["objects"]) == (32, 32, 48)
    with pytest.warns(TrainingOverlapWarning, match="32 of the images"):
        assert {key[0] for key in outlines.recognize(model, close_range).keys} == {*range(4), *range(12, 20)}


def test_training_images_are_known_by_their_pixels_under_any_name_and_format(models, images, tmp_path):
    root = shutil.copytree(images, tmp_path / "tree")
    Image.open(root / "train" / "star" / "3.png").convert("RGB").save(root / "test" / "star" / "new.tif")
    models["paper"].save(model := tmp_path / "model.npz")
    simcore_command("outline", "recognize", model, root / "test", "-o", tmp_path / "p.csv")
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert [row["file"] for row in rows if row["in_training"] != "0"] == ["star/new.tif"]
    with pytest.warns(TrainingOverlapWarning, match="1 of the images"):
        assert len(outlines.recognize(model, root / "test").predicted) == 12
    with pytest.raises(SimcoreError, match="trained on each of these images"):
        outlines.recognize(model, root / "train")
    assert outlines.recognize(model, root / "train", include_training=True).in_training.tolist() == [True] * 24


def test_saturated_and_blended_chips_are_neither_learnt_nor_answered(close_range, altered):
    def flag(shard):
        shard["measured/saturated"][1, 0, 0, 0, 1] = shard["measured/blended"][2, 1, 0, 0, 0] = True

    data, faults = altered(close_range, flag), {(1, 0, 0, 1): "is saturated", (2, 1, 0, 0): "is blended"}
    model = outlines.train(data, "paper", range(6))
    found = outlines.recognize(model, data, range(6), include_training=True)
    assert (model.images, model.skipped, found.faults) == (22, faults, faults)
    assert [key for key, best in zip(found.keys, found.predicted, strict=True) if best < 0] == list(faults)
    with pytest.raises(SimcoreError, match=r"left out: 80 saturated\. Against saturation"):
        outlines.train(altered(close_range, lambda shard: shard["measured/saturated"].__setitem__(..., True)), "paper")


def test_evaluation_reports_every_recognizer_in_every_condition(images, tmp_path):
    root = shutil.copytree(images, tmp_path / "<b>")
    shutil.copy(root / "train" / "star" / "0.png", root / "test" / "star" / "again.png")
    report = json.loads(simcore_command("outline", "evaluate", root, "-o", tmp_path / "report", "--json"))
    assert report == json.loads((tmp_path / "report" / "report.json").read_text())
    assert (report["training_images"], report["tested_images"], report["in_training"]) == (24, 12, 1)
    assert [one["kind"] for one in report["conditions"]] == ["clean", *["noise"] * 5, *["occlusion"] * 5]
    clean, *_, hardest = (one["figures"] for one in report["conditions"])
    assert list(clean) == ["best", "paper", "descriptors", "svm", "sparse_pixels", "cnn", "cnn_with_copies"]
    assert clean["best"]["accuracy"] == 1 >= clean["paper"]["accuracy"] > 0.9 > hardest["paper"]["accuracy"]
    assert min(figures["accuracy"] for figures in clean.values()) > 0.6
    page = (tmp_path / "report" / "report.html").read_text()
    assert "97.9%" in page
    assert "&lt;b&gt;: 3 classes" in page


def test_folder_without_halves_is_split_class_by_class(images):
    trained, tested = open_gallery(images / "train").split(0)
    assert (len(trained), len(tested)) == (12, 12)
    assert not set(trained.files) & set(tested.files)


def test_mistakes_name_their_cause(images, models, stored, tmp_path):
    models["paper"].save(tmp_path / "model.npz")
    (tmp_path / "report.json").write_text("{}")
    mistakes = {
        "does not exist": lambda: outlines.train(tmp_path / "nothing"),
        "holds no PNG": lambda: outlines.train(tmp_path),
        "is split already": lambda: outlines.train(images),
        "one for each class": lambda: outlines.train(images / "train" / "star"),
        "Did you mean paper": lambda: outlines.train(images / "train", "papr"),
        "has no episodes": lambda: outlines.train(images / "train", episodes=[0]),
        "simcore outline recognize": lambda: recognition.load_model(tmp_path / "model.npz"),
        "`simcore recognize`": lambda: outlines.load_model(STORED / "best-v1.npz"),
        "another kind of report": lambda: outlines.evaluate(images, tmp_path),
        "only points": lambda: outlines.train(stored, "paper"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(SimcoreError, match=message):
            mistake()


@pytest.mark.parametrize("method", ["best", "paper"])
def test_version_1_outline_model_gives_its_scores(method):
    with np.load(STORED / "outlines-v1.npz") as kept:
        found = outlines.load_model(STORED / f"outline-{method}-v1.npz").predict(kept["images"])
        np.testing.assert_allclose(found.scores, kept[method], atol=0.01)


def test_version_1_model_keeps_its_descriptors_of_round_shapes_when_it_is_saved_again(tmp_path):
    outlines.load_model(STORED / "outline-paper-v1.npz").save(tmp_path / "model")
    with np.load(STORED / "outlines-v1.npz") as kept:
        found = outlines.load_model(tmp_path / "model").predict(kept["images"])
        np.testing.assert_allclose(found.scores, kept["paper"], atol=0.01)
