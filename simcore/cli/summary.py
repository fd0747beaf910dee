"""What `info` and `generate` say about a dataset."""

from typing import Any

from simcore.store.layout import FORMAT_VERSION, FRAME_ARRAYS
from simcore.store.reader import Dataset
from simcore.store.room import in_units


def describe(dataset: Dataset) -> dict[str, Any]:
    """From the manifest alone."""
    manifest, layout = dataset.manifest, dataset.manifest.layout
    arrays = {
        name: {"shape": layout.shape(name, manifest.imaged_episodes if name in FRAME_ARRAYS else len(dataset))}
        | spec._asdict()
        for name, spec in layout.arrays.items()
    }
    return {
        "folder": str(dataset.folder),
        "description": dataset.recipe["description"],
        "format_version": FORMAT_VERSION,
        "episodes": len(dataset),
        "objects": manifest.objects,
        "imaged_episodes": manifest.imaged_episodes,
        "classes": dataset.classes,
        "scenes": dataset.scenes,
        "bands": dataset.bands,
        "views": layout.sizes["view"],
        "frames": layout.sizes["frame"],
        "saturated": dataset.saturated,
        "blended": dataset.blended,
        "shards": len(manifest.shards),
        "bytes": sum(shard.bytes or 0 for shard in manifest.shards),
        "seed": dataset.recipe["seed"],
        "device": manifest.device,
        "arrays": arrays,
    }


def headline(summary: dict[str, Any]) -> str:
    return (
        f"{summary['objects']:,} objects in {summary['episodes']:,} episodes "
        f"({summary['imaged_episodes']:,} with whole frames), {in_units(summary['bytes'])}"
    )


def report(summary: dict[str, Any]) -> str:
    lines = [f"{summary['folder']}: {headline(summary)}", summary["description"], ""]
    for key in ("classes", "scenes", "bands", "views", "frames", "saturated", "blended", "shards", "seed", "device"):
        lines.append(f"{key:10} {', '.join(summary[key]) if isinstance(summary[key], list) else summary[key]}")
    lines.append("")
    drawn = [name for name in summary["arrays"] if "parameters/" in name]
    for name, array in summary["arrays"].items():
        if name not in drawn:
            sizes = ", ".join(
                f"{dimension} {size}" for dimension, size in zip(array["dimensions"], array["shape"], strict=True)
            )
            lines.append(
                f"{name:21} {array['dtype']:8} {sizes}{'' if array['units'] == '1' else ' [' + array['units'] + ']'}"
            )
    lines.append(f"and {len(drawn)} drawn parameters under truth/, which --json lists")
    return "\n".join(lines)
