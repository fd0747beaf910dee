"""What `recognize`, `score` and `evaluate` print."""

import sys
from pathlib import Path
from typing import Any

from simcore.cli.common import aligned
from simcore.recognition.flags import listed
from simcore.recognition.predictions import IN_TRAINING
from simcore.recognition.provenance import FAIR_TEST


def warn_of_training(model: Path, count: int | None, things: str) -> int | None:
    """Say how many of the recognised things were in training, and return that. None is for a model that cannot tell."""
    if count is None:
        print(
            f"Warning: {model} has no record of what it was trained on, so those {things} cannot be marked, and "
            "`simcore score` would count them. Train it again to get that record.",
            file=sys.stderr,
        )
    elif count:
        print(
            f"Warning: {model} was trained on {count:,} of these {things}. They have a 1 in the column {IN_TRAINING}, "
            f"and count for no accuracy. {FAIR_TEST}",
            file=sys.stderr,
        )
    return count


def report(result: dict[str, Any]) -> str:
    sections = [(figures["file"], figures) for figures in result["files"]]
    if fused := result.get("fused"):
        sections.append((f"Fused by the {fused['rule']} rule, with accuracies {fused['accuracies']}", fused))
    parts = [_section(title, figures, result["classes"], result["objects"]) for title, figures in sections]
    if count := result["in_training"]:
        outcome = "included, so this is no test" if result["includes_training"] else "left out"
        parts.insert(0, f"{count:,} objects that the model was trained on are {outcome}.")
    return "\n\n".join(parts)


def _section(title: str, figures: dict[str, Any], classes: list[str], objects: int) -> str:
    auc = "no scores for an AUC" if figures["auc"] is None else f"AUC {figures['auc']:.4f}"
    table = [["true \\ predicted", *classes, "undecided"]]
    table += [[name, *map(str, row)] for name, row in zip(classes, figures["confusion"], strict=True)]
    return "\n".join([f"{title}: accuracy {figures['accuracy']:.2%} of {objects:,} objects, {auc}", aligned(table)])


def evaluation_summary(result: dict[str, Any]) -> str:
    lines = [result["paper_left_out"]] * bool(result["paper_left_out"])
    for setting in result["settings"].values():
        figures, shown = setting["figures"], {"improved": "paper", "best": "best"}
        accuracies = [
            f"{label} {one['accuracy']:.1%}" + f" ({one['undecided']:,} undecided)" * bool(one["undecided"])
            for name, label in shown.items()
            if (one := figures.get(name))
        ]
        lines.append(
            f"{setting['snr']:g} dB, {setting['duration']:g} s at {setting['frame_rate']:g} Hz, "
            f"{setting['tested_objects']:,} objects of other {setting['split']}: {', '.join(accuracies)}"
        )
        for method, own in setting["methods"].items():
            outcomes = {"left out of training": own["skipped"], "undecided in the test": own["test_faults"]}
            lines += [f"  {method}, {outcome}: {listed(counts)}" for outcome, counts in outcomes.items() if counts]
    return "\n".join(lines)


def outline_summary(result: dict[str, Any]) -> str:
    titles = {"clean": "clean", "noise": "{:g} dB", "occlusion": "{:.0%} hidden"}
    table = [[f"{result['tested_images']:,} images", *result["conditions"][0]["figures"]]]
    for one in result["conditions"]:
        table.append(
            [titles[one["kind"]].format(one["level"]), *(f"{own['accuracy']:.1%}" for own in one["figures"].values())]
        )
    repeats = f"\n{result['in_training']:,} more test images repeat a training image, and are left out."
    return aligned(table) + repeats * bool(result["in_training"])
