"""`evaluate`: runs the settings of the paper's experiments, and keeps each as it finishes so that a run can resume."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from simcore.errors import SimcoreError, UnfitError, needing_extra
from simcore.recognition.archive import MODEL_VERSION
from simcore.recognition.metrics import FALSE_POSITIVE_RATES
from simcore.recognition.observations import source_of
from simcore.recognition.training import check_options
from simcore.store.outputs import replacing
from simcore.store.reader import DatasetSource
from simcore.threads import Progress, no_progress

with needing_extra("recognition"):
    from simcore.recognition import paper
    from simcore.recognition.experiments import run_setting, settings_for, tested_episodes

REPORT = "report.json"


def evaluate(
    dataset: DatasetSource,
    folder: str | Path,
    full: bool = False,
    snr: float = 5,
    seed: int = 0,
    epochs: int | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Write `report.json` into a folder, and return what it holds. Settings that it has already are not run again."""
    source = source_of(dataset, snr)
    data, path = source.dataset, Path(folder).expanduser() / REPORT
    check_options("paper", seed, epochs)
    settings = settings_for(data, snr, full)
    for split in {setting.split for setting in settings}:
        tested_episodes(data, split, seed)
    plan = {
        "format": "simcore-evaluation",
        "model_version": MODEL_VERSION,
        "dataset": data.manifest.identity,
        "episodes": len(data),
        "seed": seed,
        "epochs": epochs or paper.EPOCHS,
    }
    report: dict[str, Any] = plan | {
        "description": data.recipe["description"],
        "classes": data.classes,
        "bands": data.bands,
        "false_positive_rates": FALSE_POSITIVE_RATES.round(4).tolist(),
        "main": settings[0].name,
        "complete": False,
        **_earlier(path, plan),
    }
    _write(path, report)
    for done, setting in enumerate(settings):
        progress("settings", done, len(settings))
        if setting.name not in report["settings"]:
            run = partial(run_setting, data, setting, seed=seed, epochs=epochs, progress=progress)
            try:
                result = run(["best"] if report["paper_left_out"] else ["paper", "best"])
            except UnfitError as error:
                if report["settings"]:
                    raise
                result, report["paper_left_out"] = run(["best"]), str(error).removesuffix(" Use the method best.")
            report["settings"][setting.name] = result
            _write(path, report)
    progress("settings", len(settings), len(settings))
    report["complete"] = True
    _write(path, report)
    return report


def _earlier(path: Path, plan: dict[str, Any]) -> dict[str, Any]:
    """The finished settings of the same evaluation. Any other report in the folder is left alone, and refused."""
    if not path.exists() and not path.with_suffix(".html").exists():
        return {"paper_left_out": None, "settings": {}}
    try:
        earlier = json.loads(path.read_bytes())
        differing = [key for key in plan if earlier[key] != plan[key]]
        kept = {"paper_left_out": earlier["paper_left_out"], "settings": dict(earlier["settings"])}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise SimcoreError(f"{path.parent} holds a report that cannot be resumed. Use another folder.") from None
    if differing:
        raise SimcoreError(f"{path.parent} holds a report with other {', '.join(differing)}. Use another folder.")
    return kept


def _write(path: Path, report: dict[str, Any]) -> None:
    with replacing(path) as new:
        new.write_text(json.dumps(report, allow_nan=False) + "\n", encoding="utf-8")
