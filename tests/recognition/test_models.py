import contextlib
import csv
import json
import subprocess
import sys
import zipfile

import jax
import numpy as np
import pytest
from support import simcore_command, tiny

import simcore
from simcore import SimcoreError
from simcore.device import Kernel
from simcore.recognition import UNDECIDED, load_model, recognize, score, train
from simcore.recognition.metrics import calibration_error

TRAINING, TESTING = range(24), range(24, 36)


@pytest.fixture(scope="module")
def models(flights):
    """Both methods at their full size; the LSTMs for two epochs."""
    return {"best": train(flights, episodes=TRAINING), "paper": train(flights, "paper", episodes=TRAINING, epochs=2)}


@pytest.fixture(params=["best", "paper"])
def model(models, request):
    return models[request.param]


def accuracy(model, dataset, snr=None, episodes=TESTING):
    found = recognize(model, dataset, snr, episodes)
    return np.mean(found.predicted == dataset.read("label")[found.episode, found.object])


def assert_same_predictions(first, second, order=slice(None)):
    np.testing.assert_array_equal(first.predicted[order], second.predicted)
    np.testing.assert_allclose(first.scores[order], second.scores, atol=1e-5)


def test_both_methods_recognise_other_episodes(models, flights):
    assert accuracy(models["best"], flights) > 0.95
    assert accuracy(models["paper"], flights) > 0.8


def test_best_copes_with_more_and_less_noise_than_it_learnt(models, flights):
    noisy = train(flights, snr=5, episodes=TRAINING)
    assert min(accuracy(noisy, flights, 5), accuracy(noisy, flights), accuracy(models["best"], flights, 5)) > 0.85
    found = recognize(noisy, flights, 5, TESTING)
    assert calibration_error(flights.read("label", TESTING).ravel(), found.scores) < 0.1


def test_predictions_need_no_truth_labels_or_chips(model, flights, altered):
    def blank(shard):
        del shard["truth"], shard["label"], shard["scene"], shard["chips"], shard["chip_origin"]

    blind = altered(flights, blank)
    assert_same_predictions(recognize(model, blind, 10, range(24, 28)), recognize(model, flights, 10, range(24, 28)))


@pytest.mark.parametrize("method", ["best", "paper"])
@pytest.mark.usefixtures("small_paper")
def test_training_needs_no_truth_and_repeats_exactly(method, stored, altered):
    blind = altered(stored, lambda shard: shard.pop("truth"))
    first, second = (train(data, method, 10, epochs=1 if method == "paper" else None) for data in (stored, blind))
    jax.tree.map(np.testing.assert_array_equal, first.classifier, second.classifier)


def test_place_in_the_array_does_not_matter(model, flights, altered):
    def reverse(shard):
        for name in ("measured/irradiance", "measured/pixel"):
            shard[name][...] = shard[name][()][:, ::-1]

    found = recognize(model, altered(flights, reverse), episodes=[27])
    assert_same_predictions(found, recognize(model, flights, episodes=[27]), slice(None, None, -1))


def test_place_in_the_frame_does_not_matter(model, flights, altered):
    def roll_the_camera(shard):
        """Half a turn about the boresight."""
        shard["measured/pixel"][...] = 1024 - shard["measured/pixel"][()]
        shard["sensor/attitude"][...] = shard["sensor/attitude"][()][..., [1, 0, 3, 2]] * [1, -1, 1, -1]

    found, usual = (recognize(model, data, episodes=[27]) for data in (altered(flights, roll_the_camera), flights))
    np.testing.assert_allclose(found.scores, usual.scores, atol=0.02)


def test_bands_are_matched_by_their_edges(model, flights, altered):
    def swap(shard):
        shard["measured/irradiance"][...] = shard["measured/irradiance"][()][:, :, :, ::-1]

    def rename(manifest):
        bands = manifest["recipe"]["sensor"]["bands"]
        manifest["recipe"]["sensor"]["bands"] = {"lwir": bands["mlwir"], "other": bands["lwir"]}

    swapped = altered(flights, swap, rename)
    assert_same_predictions(recognize(model, swapped, episodes=[27]), recognize(model, flights, episodes=[27]))


def test_lost_frames_are_bridged_unseen_objects_are_undecided_and_empty_places_have_no_row(model, flights, altered):
    def lose(shard):
        shard["measured/pixel"][0, 0], shard["present"][0, 1] = np.nan, False
        shard["measured/pixel"][0, 2, 1] = shard["measured/pixel"][0, 3, :, 60:70] = np.nan
        shard["measured/irradiance"][0, 2, 1] = shard["measured/irradiance"][0, 3, :, :, 60:70] = 0

    found, labels = recognize(model, altered(flights, lose), episodes=[0], include_training=True), flights[0]["label"]
    assert found.object.tolist() == [0, 2, 3, 4]
    one_view = labels[2] if model.method == "best" else UNDECIDED  # the paper's method needs a range
    assert found.predicted.tolist() == [UNDECIDED, one_view, *labels[3:]]
    assert found.fault.tolist() == ["unseen", "" if model.method == "best" else "unseen", "", ""]
    assert np.isfinite(found.scores).all()


def flagged(where, name="saturated", reading=1e-3):
    """Flags readings, as [episode, object, view, band, frame] in each shard, and makes them absurd."""

    def change(shard):
        shard[f"measured/{name}"][where], shard["measured/irradiance"][where] = True, reading

    return change


@pytest.mark.parametrize("name", ["saturated", "blended"])
def test_flagged_readings_are_not_used_and_a_mostly_flagged_object_is_undecided(model, flights, altered, name):
    def change(shard):
        for where in (np.s_[:, 0, :, :, :80], np.s_[:, 1, :, 0, 40:60], np.s_[:, 2, 1, 1], np.s_[:, 3, :, 0]):
            flagged(where, name)(shard)

    found, labels = recognize(model, altered(flights, change), episodes=[27]), flights[27]["label"]
    # Neither model has learnt to do without a band.
    assert found.predicted.tolist() == [UNDECIDED, *labels[1:3], UNDECIDED, labels[4]]
    assert found.fault.tolist() == [name, "", "", name, ""]
    np.testing.assert_array_equal(found.scores[[0, 3]], 0.2)


def test_best_learns_without_a_saturated_band_and_says_what_it_left_out(flights, altered, tmp_path):
    def change(shard):
        flagged(np.s_[:, :, :, 0])(shard)
        flagged(np.s_[0, :3])(shard)

    data, path = altered(flights, change), tmp_path / "model"
    trained = json.loads(simcore_command("train", data.folder, "-o", path, "--episodes", ":24", "--json"))
    assert (trained["objects"], trained["skipped"]) == (114, {"saturated": 6})
    assert min(accuracy(path, data), accuracy(path, flights)) > 0.9
    found = json.loads(simcore_command("recognize", path, data.folder, "-o", tmp_path / "a.csv", "--json"))
    assert (found["faults"], found["predicted"]["undecided"]) == ({"saturated": 6}, 6)


@pytest.mark.parametrize(("method", "where"), [("best", np.s_[..., 1:]), ("paper", np.s_[:, :, 0, 1])])
def test_training_that_saturation_makes_impossible_says_so(stored, altered, method, where):
    with pytest.raises(SimcoreError, match=r"left out: 14 saturated\. Against saturation, .* shorter exposure"):
        train(altered(stored, flagged(where)), method)


def one_view():
    scenes = tiny().resolved()["scenes"]
    return {f"scenes.{name}.observers": scene["observers"][:1] for name, scene in scenes.items()}


def test_best_serves_one_view_one_band_and_one_frame_and_paper_says_why_it_cannot(tmp_path):
    overrides = {"sensor.bands.mlwir": False, "window.duration": "0.1 s", "output": {"chip_size": 0, "full_frames": 0}}
    data = simcore.generate(tiny(overrides | one_view() | {"episodes": 12}), tmp_path / "data")
    assert accuracy(train(data, episodes=range(6)), data, episodes=range(6, 12)) == 1
    with pytest.raises(SimcoreError, match=r"two bands, two views .* has 1, 1 and 1\. Use the method best"):
        train(data, "paper")


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (
            "sensor.bands.mlwir.range",
            ["3e-06 m", "5e-06 m"],
            "8–12 µm, 3–5 µm, and the model needs the bands 8–12 µm, 6–7",
        ),
        ("sensor.bands.mlwir.response", [["6e-06 m", 1], ["7e-06 m", 0]], "6–7 µm with a mean response of 0.5, and"),
        ("window.frame_rate", "5.0 Hz", "at 5 Hz from 85 s, and the model needs a window of 150 frames at 10 Hz"),
        ("window.start", "0.0 s", "from 0 s, and the model needs"),
    ],
)
def test_dataset_that_does_not_fit_is_refused_with_the_reason(models, flights, altered, keys, value, message):
    def edit(manifest):
        table, (*path, last) = manifest["recipe"], keys.split(".")
        for key in path:
            table = table[key]
        table[last] = value

    with pytest.raises(SimcoreError, match=message):
        recognize(models["best"], altered(flights, edit=edit))


def test_saved_model_predicts_the_same_and_holds_only_plain_arrays(model, flights, tmp_path):
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert (loaded.method, loaded.classes, loaded.setup, loaded.objects) == (
        model.method,
        flights.classes,
        model.setup,
        120,
    )
    assert_same_predictions(recognize(loaded, flights, 5, [30]), recognize(model, flights, 5, [30]))
    with np.load(tmp_path / "model", allow_pickle=False) as arrays:
        assert {array.dtype.kind for array in arrays.values()} <= set("bfiU")


@pytest.mark.parametrize("harm", ["cut", "flipped", "empty", "text", "pickle", "newer", "missing"])
def test_bad_model_file_is_refused(models, tmp_path, harm):
    path = tmp_path / "model.npz"
    models["best"].save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    flipped = whole[:30_000] + bytes([whole[30_000] ^ 1]) + whole[30_001:]
    path.write_bytes({"cut": whole[:-100], "flipped": flipped, "text": b"episode,object\n"}.get(harm, b""))
    if harm == "pickle":
        np.savez(path, **arrays | {"classifier/accuracies": np.array([zipfile.Path], object)})
    if harm == "newer":
        np.savez(path, **arrays | {"header": json.dumps(json.loads(arrays["header"].item()) | {"version": 99})})
    if harm == "missing":
        path.unlink()
    with pytest.raises(
        SimcoreError, match={"newer": "version 99", "missing": "does not exist"}.get(harm, "is damaged")
    ):
        load_model(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "Papre"}, "Did you mean paper"),
        ({"snr": float("nan")}, "out of range"),
        ({"episodes": range(10**12)}, "no episode 7"),
        ({"episodes": []}, "No episode"),
        ({"episodes": [0]}, "two episodes or more"),
        ({"epochs": 3}, "setting of the method paper"),
        ({"method": "paper", "epochs": 0}, "from 1"),
        ({"seed": -1}, "from 0 up"),
    ],
)
def test_bad_options_are_refused(stored, options, message):
    with pytest.raises(SimcoreError, match=message):
        train(stored, **options)


def test_more_objects_than_the_method_holds_are_refused(stored, monkeypatch):
    monkeypatch.setattr("simcore.recognition.paper.MOST_OBJECTS", 13)
    with pytest.raises(SimcoreError, match="at most 13 objects"):
        train(stored, "paper")


def test_commands_train_recognise_and_score_with_names_that_stay_text(flights, altered, tmp_path):
    classes = ["=1+1", 'a, "b"', "-c", "Größe", "@d"]
    data = altered(flights, edit=lambda manifest: manifest.update(classes=classes))
    model, table = tmp_path / "new" / "model", tmp_path / "predictions.csv"
    trained = simcore_command("train", data.folder, "-o", model, "--snr", 20, "--episodes", ":24", "--json")
    assert json.loads(trained)["objects"] == 120
    simcore_command("recognize", model, data.folder, "-o", table, "--snr", 20, "--episodes", "24:")
    with table.open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    assert rows[0] == ["episode", "object", "predicted", "'=1+1", 'a, "b"', "'-c", "Größe", "'@d"]
    assert {row[2] for row in rows[1:]} == set(rows[0][3:])
    assert score(data, [table], subset=True)["files"][0]["accuracy"] == accuracy(model, data, 20) > 0.95


def test_class_that_training_never_met_scores_zero_and_its_file_can_be_scored(flights, altered, tmp_path):
    def hide(shard):
        shard["present"][...] = shard["label"][()] != 1

    model = train(altered(flights, hide), episodes=TRAINING)
    model.save(tmp_path / "model")
    simcore_command("recognize", tmp_path / "model", flights.folder, "-o", tmp_path / "a.csv")
    assert (model.learnt, recognize(model, flights, episodes=TESTING).scores[:, 1].max()) == ([0, 2, 3, 4], 0)
    assert score(flights, [tmp_path / "a.csv"])["files"][0]["accuracy"] == pytest.approx(0.8, abs=0.01)


def test_no_wrong_byte_in_a_model_gives_another_error(models, tmp_path):
    models["best"].save(tmp_path / "model")
    whole = (tmp_path / "model").read_bytes()
    for place in range(len(whole) - 300, len(whole)):
        (tmp_path / "model").write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        with contextlib.suppress(SimcoreError):
            jax.tree.map(
                np.testing.assert_array_equal, load_model(tmp_path / "model").classifier, models["best"].classifier
            )


def test_failed_command_leaves_every_file_as_it_was(models, flights, stored, tmp_path):
    model, table = tmp_path / "model", tmp_path / "old.csv"
    models["best"].save(model)
    table.write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments, message in [
        (("recognize", model, stored.folder, "-o", table), "does not fit"),
        (("recognize", model, flights.folder, "-o", model), "is an input"),
        (("recognize", model, flights.folder, "-o", table, "--episodes", "0-5"), "not a range"),
        (("train", flights.folder, "-o", flights.folder / "manifest.json"), "part of a dataset"),
        (("train", flights.folder, "-o", tmp_path), "is a folder"),
        (("train", flights.folder, "-o", f"{tmp_path}/new/"), "is a folder"),
        (("train", flights.folder, "-o", table / "model"), "cannot be written"),
        (("train", flights.folder, "-o", model, "--method", "other"), "not a method"),
    ]:
        with pytest.raises(SimcoreError, match=message):
            simcore_command(*arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_best_recognises_without_jax_or_the_extra(models, flights, tmp_path):
    models["best"].save(tmp_path / "model")
    program = (
        "import sys; sys.modules.update(jax=None, sklearn=None, optax=None)\n"
        "from simcore.recognition import recognize, train\n"
        "print(len(recognize(*sys.argv[1:], include_training=True).predicted)); train(sys.argv[2])"
    )
    command = [sys.executable, "-c", program, tmp_path / "model", flights.folder]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "180\n"
    assert "pip install '.[recognition]'" in result.stderr


@pytest.mark.usefixtures("small_paper")
def test_every_kernel_lowers_for_cuda(stored, monkeypatch):
    lowered, run = set(), Kernel.__call__

    def lower_and_run(kernel, *arguments):
        if kernel not in lowered:
            lowered.add(kernel)
            with jax.enable_x64(True):
                lowering = kernel.function.trace(*arguments).lower(lowering_platforms=("cuda",))
            assert "custom_call" not in lowering.as_text()
        return run(kernel, *arguments)

    monkeypatch.setattr(Kernel, "__call__", lower_and_run)
    train(stored)
    train(stored, "paper", epochs=1)
    assert len(lowered) == 5  # VMD, ROCKET, the LSTM, and the training of it and of the committee
