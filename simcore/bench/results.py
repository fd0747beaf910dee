"""The JSON of `simcore bench`: reading it back, and setting runs side by side. This needs no JAX."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simcore.errors import SimcoreError

FORMAT = "simcore-bench"
# Raise this with any change to what a workload computes, its sizes or its checks. Other versions do not compare.
VERSION = 2


def read_result(path: Path) -> dict[str, Any]:
    try:
        result = json.loads(path.read_bytes())
        if result["format"] != FORMAT or not isinstance(result["version"], int) or not result["workloads"]:
            raise ValueError
        compare({"": result})
    except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError):
        raise SimcoreError(f"{path} is damaged, or is not the JSON of `simcore bench`.") from None
    return result


def rates_by_size(workload: Mapping[str, Any]) -> dict[int, float]:
    return {int(one["size"]): one["size"] / one["median_seconds"] for one in workload["sizes"]}


def compare(results: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Each run's best rate in each workload, and its ratio to the first run's. Where it has no score, that is None."""
    if len(versions := {result["version"] for result in results.values()}) > 1:
        raise SimcoreError(
            f"The runs have the workloads of versions {sorted(versions)}, which differ. Run them with one simcore."
        )
    workloads = {}
    for name in dict.fromkeys(name for result in results.values() for name in result["workloads"]):
        own = [result["workloads"].get(name) for result in results.values()]
        rates = [max(rates_by_size(one).values()) if one and one["correct"] else None for one in own]
        ratios = [rate and rates[0] and rate / rates[0] for rate in rates]
        workloads[name] = {"unit": next(one["unit"] for one in own if one), "rates": rates, "ratios": ratios}
    runs = [
        {
            "file": file,
            "device": result["machine"]["device"],
            "cores": result["machine"]["cores"],
            "jax": result["machine"]["versions"]["jax"],
        }
        for file, result in results.items()
    ]
    return {"version": versions.pop(), "runs": runs, "workloads": workloads}
