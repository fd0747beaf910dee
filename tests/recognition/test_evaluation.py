import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from support import simcore_command

from simcore import SimcoreError
from simcore.recognition import RULES, evaluate, evaluation, recognize, train
from simcore.recognition.experiments import settings_for
from simcore.recognition.experiments import tested_episodes as split
from simcore.recognition.published import published
from simcore.report import write_evaluation

pytestmark = pytest.mark.usefixtures("small_paper")


def test_full_run_has_the_papers_settings(flights):
    settings = settings_for(flights, 5, full=True)
    expected = {(snr, frames, 1, "episodes") for snr in range(5, 31, 5) for frames in (50, 100, 150)}
    expected |= {(10, 150, step, "episodes") for step in (2, 5, 10)} | {(5, 150, 1, "scenes")}
    assert (set(settings), len(settings)) == (expected, 22)
    assert settings_for(flights, 5, full=False) == settings[:2]
    assert published(5, 15, 10)["improved"] == 0.9333
    assert published(10, 15, 5) == published(7, 15, 10) == {}


def test_splits_take_three_tenths_of_each_scene_or_whole_scenes(flights):
    scenes = flights.read("scene")
    assert split(flights, "episodes", 0).sum() == 10
    assert set(np.bincount(scenes[split(flights, "episodes", 0)])) == {1, 2}
    assert (split(flights, "episodes", 0) != split(flights, "episodes", 1)).any()
    np.testing.assert_array_equal(split(flights, "scenes", 0), scenes >= 4)


def test_report_has_the_figures_of_train_and_recognize_and_names_stay_text(flights, altered, tmp_path):
    classes = ["<script>alert(1)</script>", "$x_$", "a&b", "名前", "_e"]
    data = altered(flights, edit=lambda manifest: manifest["recipe"].update(description="<b>mine</b>"))
    data = altered(data, edit=lambda manifest: manifest.update(classes=classes))
    report = json.loads(simcore_command("evaluate", data.folder, "-o", tmp_path / "report", "--epochs", 1, "--json"))
    assert report == json.loads((tmp_path / "report" / "report.json").read_text())

    main, is_tested = report["settings"][report["main"]], split(data, "episodes", 0)
    assert {*RULES, "best", "four_features", "velocity"} < main["figures"].keys()
    for name, method, epochs in [("improved", "paper", 1), ("best", "best", None)]:
        found = recognize(
            train(data, method, 5, np.flatnonzero(~is_tested), 0, epochs), data, 5, np.flatnonzero(is_tested)
        )
        assert main["figures"][name]["accuracy"] == np.mean(found.predicted == data.read("label")[is_tested].ravel())

    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    assert "published 93.3%" in page
    assert f"<b>{main['figures']['best']['accuracy']:.1%}</b>" in page
    assert "scene_5, scene_6" in page
    assert not re.search(r'<script|<b>mine|(src|href)="(?!data:)', page)
    plots = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,(.*?)"', page)]
    assert len(plots) == 3
    assert set(classes[1:]) < set(plots[-1].itertext())


def test_interrupted_full_run_resumes_and_another_run_is_refused(flights, tmp_path, monkeypatch):
    data, calls, run = flights, [], evaluation.run_setting
    template = run(data, settings_for(data, 5, False)[0], ["best"], 0, None, lambda *_: None)

    def counted(dataset, setting, *_, **__):
        calls.append(setting)
        if len(calls) == 4:
            raise KeyboardInterrupt
        place = {"snr": setting.snr, "duration": setting.frames / 10, "frame_rate": 10 / setting.step}
        return template | place | {"split": setting.split}

    monkeypatch.setattr(evaluation, "run_setting", counted)
    with pytest.raises(KeyboardInterrupt):
        evaluate(data, tmp_path, full=True)
    assert not json.loads((tmp_path / "report.json").read_text())["complete"]
    report = evaluate(data, tmp_path, full=True)
    assert (len(calls), len(report["settings"]), report["complete"]) == (23, 22, True)

    write_evaluation(report, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(
        text in page for text in ("Figure 7", "<th>5 s</th>", "<th>30 dB</th>", "<th>1 Hz</th>", "<th>10 Hz</th>")
    )
    with pytest.raises(SimcoreError, match="other seed"):
        evaluate(data, tmp_path, seed=1)
    (tmp_path / "report.json").write_text("mine")
    with pytest.raises(SimcoreError, match="cannot be resumed"):
        evaluate(data, tmp_path)
    assert (tmp_path / "report.json").read_text() == "mine"


def test_only_best_is_scored_where_the_papers_method_has_no_range(stored, altered, tmp_path):
    def blind(shard):
        shard["measured/pixel"][:, :, 1] = np.nan
        shard["measured/saturated"][0, 0] = shard["episode"][0] == 0

    printed = simcore_command("evaluate", altered(stored, blind).folder, "-o", tmp_path / "report")
    assert re.search(r"two views see.*\n.*: best \d", printed)
    assert re.search(r"best, (left out of training|undecided in the test): 1 saturated", printed)
    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    assert "Only the method best is scored" in page
    assert ": 1 saturated." in page
