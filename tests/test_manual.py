import re
import tomllib
from pathlib import Path

import pytest

import simcore
from simcore.store.layout import ARRAYS

DOCS = Path(__file__).parents[1] / "docs"
RECIPES = (DOCS / "recipes.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("example", re.findall(r"```toml\n(.*?)```", RECIPES, re.DOTALL), ids=["whole", "extending"])
def test_example_recipe_runs(example):
    assert simcore.simulate(tomllib.loads(example), [0])["truth/visible"].all()


def test_every_array_is_described_with_its_dimensions_and_type():
    rows = (DOCS / "format.md").read_text(encoding="utf-8").splitlines()
    for name, spec in ARRAYS.items():
        assert any(f"`{name}`" in row and f"| {', '.join(spec.dimensions)} | {spec.dtype} |" in row for row in rows), (
            name
        )


def test_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simcore.generate(simcore.load_recipe("six-scenes", {"output.full_frames": 0}), "out/six-scenes")
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)), {})
