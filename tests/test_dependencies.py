"""What the source imports is declared, and does not merely come with another library."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
USERS_EXTRAS = ("recognition", "cluster")


def canonical(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported_libraries():
    for file in (ROOT / "simcore").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [one for extra in USERS_EXTRAS for one in project["optional-dependencies"][extra]]
    declared, providers = set(map(canonical, project["dependencies"] + extras)), packages_distributions()
    libraries = set(imported_libraries()) - sys.stdlib_module_names - {"simcore"}
    assert {"jax", "sgp4", "PIL"} <= libraries
    assert {name for name in libraries if declared.isdisjoint(map(canonical, providers.get(name, [name])))} == set()
