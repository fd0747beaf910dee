import json

import numpy as np
import pytest
from typer.testing import CliRunner

from simcore import SimcoreError
from simcore.cli.main import app
from simcore.recognition import score


def predictions(dataset, wrong=(), confidence=0.9):
    """Right, except in the episodes listed, where it is wrong with a confidence of 0.6."""
    lines = ["episode,object,predicted,master_cabin,heavy_decoy"]
    for (episode, place), label in np.ndenumerate(dataset.read("label")):
        guess, share = (1 - label, 0.6) if episode in wrong else (label, confidence)
        scores = [share, 1 - share][:: 1 - 2 * guess]
        lines.append(f"{episode},{place},{dataset.classes[guess]},{scores[0]:.2f},{scores[1]:.2f}")
    return "\n".join(lines) + "\n"


@pytest.fixture
def scored(stored, tmp_path):
    def run(*texts, **options):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.csv").write_bytes(text.encode())
        return score(stored, [tmp_path / f"{number}.csv" for number in range(len(texts))], **options)

    return run


def test_figures_by_hand(stored, scored):
    lines = predictions(stored, wrong=[0, 1]).splitlines()
    lines[-1] = lines[-1].replace(stored.classes[stored[6]["label"][1]], "undecided")
    figures = scored("\n".join(lines))["files"][0]
    assert (figures["accuracy"], figures["undecided"]) == (9 / 14, 1)
    assert sorted(map(sorted, figures["confusion"])) == [[0, 2, 5], [1, 2, 4]]
    assert figures["auc"] == pytest.approx(1 - 4 * 4 / 14**2)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: "\n" + text.upper().replace("\n", "\n,,,,\n\n").replace(",", " , "),
        lambda text: "\n".join(",".join(["note", *line.split(",")[::-1]]) for line in text.splitlines()),
        lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
        lambda text: text.replace("_", " ").title(),
        lambda text: text.replace("0.90", "90%"),
        lambda text: text.replace("\n3,1,", "\n3.000000e+00,1E+00,"),
        lambda text: "sep=;\r\n" + text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeffsep=|\n" + text.replace(",", "|"),
        lambda text: "Predicted class of each object; by episode; 2 runs,,,,\n,,,,\n" + text,
        lambda text: '"Episode, object" of the 5" lens\nepisode,7\n' + text,
        lambda text: "Results\n" + "\n".join('"' + line.replace(",", '";"') + '"' for line in text.splitlines()),
    ],
)
def test_file_from_a_spreadsheet_scores_like_a_clean_one(stored, scored, change):
    text = predictions(stored, wrong=[2])
    assert scored(change(text)) == scored(text)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("\n3,1,", "\n3,0,", "episode 3 object 0 is repeated.*\n.*episode 3 object 1 is missing"),
        ("\n6,1,", "\n7,1,", "episode 7 object 1 is not in the dataset"),
        ("\n6,1,", "\n-1,1,", "episode -1 object 1 is not in the dataset"),
        ("\n2,0,", "\n2.5,0,", 'line 6: "2.5" is not a plain whole number'),
        (",heavy_decoy,0", ",heavy_decy,0", "Did you mean heavy_decoy"),
        ("0.90", "nan", "not a finite number"),
        ("0.90", "0,90", "it has 6 cells"),
        ("master_cabin,heavy_decoy", "master_cabin,other", "no column named heavy_decoy"),
        ("episode,", "flight,", "no header"),
        ("episode,object,", "My run\nepisode,thing,", "no column named object"),
        ("episode,object,predicted,master_cabin,heavy_decoy\n0,", "Run\n\nepisode,object,predicted,a,b\nx,", "line 4"),
    ],
)
def test_faulty_rows_are_named(stored, scored, old, new, words):
    with pytest.raises(SimcoreError, match=words):
        scored(predictions(stored).replace(old, new))


def test_part_of_the_episodes_is_scored_only_on_request(stored, scored):
    part = "\n".join(",".join(line.split(",")[:3]) for line in predictions(stored, wrong=[0]).splitlines()[:5])
    with pytest.raises(SimcoreError, match="and 5 more are missing"):
        scored(part)
    result = scored(part, subset=True)
    assert (result["objects"], result["files"][0]["accuracy"], result["files"][0]["auc"]) == (4, 0.5, None)


def test_fusion_mends_what_one_source_gets_wrong_unless_it_is_trusted_far_more(stored, scored):
    first, second = predictions(stored, wrong=[0, 1]), predictions(stored, wrong=[5])
    assert scored(first, second)["fused"]["accuracy"] == 1
    assert scored(first, second, accuracies=[0.99, 0.1])["fused"]["accuracy"] == 10 / 14
    with pytest.raises(SimcoreError, match="not probabilities"):
        scored(first, predictions(stored, confidence=3))


def marked(text, episodes, words=("0", "1"), name="in_training"):
    header, *rows = text.splitlines()
    return "\n".join([f"{header},{name}", *(f"{row},{words[int(row[0]) in episodes]}" for row in rows)])


@pytest.mark.parametrize("words", [("0", "1"), ("0.00", "1.00"), ("", "Yes"), ("FALSE", "TRUE")])
def test_training_objects_count_for_no_figure_unless_that_is_asked_for(stored, scored, words):
    text = marked(predictions(stored, wrong=[5]), range(4), words, "In Training")
    result, whole = scored(text), scored(text, include_training=True)
    assert (result["objects"], result["in_training"], result["files"][0]["accuracy"]) == (6, 8, 4 / 6)
    assert (whole["objects"], whole["includes_training"], whole["files"][0]["accuracy"]) == (14, True, 12 / 14)


def test_what_one_file_marks_is_left_out_of_all_and_a_file_of_training_objects_alone_is_refused(stored, scored):
    text = predictions(stored)
    result = scored(marked(text, [0]), predictions(stored, wrong=[0, 1]), marked(text, [1]))
    assert (result["objects"], result["files"][1]["accuracy"], np.sum(result["fused"]["confusion"])) == (10, 1, 10)
    with pytest.raises(SimcoreError, match=r"All 14 objects .* trained on.* another seed"):
        scored(marked(text, range(7)))
    with pytest.raises(SimcoreError, match='line 2: in_training is "perhaps"'):
        scored(marked(text, [0], ("0", "perhaps")))


def test_command_prints_each_file_and_their_fusion(stored, tmp_path):
    (tmp_path / "mine.csv").write_text(predictions(stored, wrong=[0]))
    arguments = ["score", str(stored.folder), *[str(tmp_path / "mine.csv")] * 2, "--accuracies", "0.9,0.8"]
    assert CliRunner().invoke(app, arguments).stdout.count("accuracy 85.71% of 14 objects") == 3
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["fused"]["accuracies"] == [0.9, 0.8]
