"""pydantic's findings as messages that say where, why and what to do."""

import json
import operator
from difflib import get_close_matches
from functools import reduce
from typing import Any

from pydantic import ValidationError

from simcore.errors import suggest
from simcore.recipe.catalogue import library_materials
from simcore.recipe.merging import COLLECTIONS

_MOST = 8
_CAUSES = {
    "dict_type": "must be a table.",
    "model_type": "must be a table.",
    "model_attributes_type": "must be a table.",
    "tuple_type": "must be a list.",
    "string_type": "must be text in quotes.",
    "string_too_short": "must not be empty.",
}


def explain(error: ValidationError, raw: dict[str, Any]) -> list[str]:
    """One line for each of the first few mistakes."""
    findings = error.errors(include_url=False)
    # A list whose only item is wrong is also reported as empty.
    findings = [finding for finding in findings if finding["type"] != "too_short" or not finding["input"]]
    lines = list(dict.fromkeys(_misspelt_name(item, raw) or _line(item, _key(item["loc"], raw)) for item in findings))
    return lines[:_MOST] + [f"and {len(lines) - _MOST} more."] * (len(lines) > _MOST)


def _misspelt_name(finding: Any, raw: dict[str, Any]) -> str:
    """A change to a misspelt object, band, scene or material makes a new one that has only the changed keys."""
    location = finding["loc"]
    if finding["type"] != "missing" or location[:-2] not in COLLECTIONS:
        return ""
    entries, name = reduce(operator.getitem, location[:-2], raw), location[-2]
    fuller = [
        other for other, entry in entries.items() if isinstance(entry, dict) and len(entry) >= 2 * len(entries[name])
    ]
    nearest = get_close_matches(name, fuller + list(library_materials()) * (location[0] == "materials"), n=1)
    return f"{'.'.join(location[:-1])} is new, and lacks required keys. Did you mean {nearest[0]}?" if nearest else ""


def _key(location: tuple[Any, ...], node: Any) -> list[str]:
    """The recipe's own key: pydantic adds the `kind` of a table to the location of what is in it."""
    parts: list[str] = []
    tagged = False
    for part in location:
        if isinstance(node, dict) and node.get("kind") == part and not tagged:
            tagged = True
            continue
        parts.append(str(part))
        node = node[part] if isinstance(node, list) or (isinstance(node, dict) and part in node) else None
        tagged = False
    return parts


def _line(finding: Any, parts: list[str]) -> str:
    key, kind, value, context = ".".join(parts), finding["type"], finding["input"], finding.get("ctx", {})
    if kind == "unknown_key":
        return f"{'.'.join([*parts, str(context['key'])])} is not a setting. {context['hint']}"
    if kind == "missing":
        return f"{key} is missing. `simcore recipes six-scenes` prints a recipe with every required key."
    if kind == "union_tag_not_found":
        return f"{key}.kind is missing. It says which sort of {parts[-1]} this is."
    if kind == "union_tag_invalid":
        kinds = context["expected_tags"].replace("'", "").split(", ")
        return f'{key}.kind = "{context["tag"]}" is not a known kind. {suggest(context["tag"], kinds)}'
    if kind == "too_short":
        return f"{key} is empty. It needs at least one entry."
    if kind == "value_error" and not parts:
        return str(context["error"])
    cause = context["error"] if kind == "value_error" else _CAUSES.get(kind, f"is not allowed. {finding['msg']}.")
    is_table = isinstance(value, dict) and (len(value) > 1 or "file" in value)
    if kind == "value_error" and is_table:  # a fault of the whole of it
        return f"{key} {cause}"
    return f"{key} = {json.dumps(value, default=str, ensure_ascii=False)[:120]} {cause}"
