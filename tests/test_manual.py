import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import kruskal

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


@pytest.mark.parametrize("name", ["quickstart", "orbital-debris"])
def test_built_in_recipe_is_seen_whole_and_no_place_tells_a_class(name):
    recipe = simcore.load_recipe(name, {"episodes": 40})
    arrays = simcore.simulate(recipe)
    present, labels = arrays["present"], arrays["label"]
    assert arrays["truth/visible"][present].all()
    assert (arrays["truth/intensity"][present] > 0).all()
    assert 150 < arrays["truth/temperature"][present].min() < arrays["truth/temperature"][present].max() < 480
    assert set(labels[:, 0]) == set(range(len(recipe.classes)))
    offset = np.linalg.norm(arrays["truth/pixel"][:, :, 0, 0] - np.divide(recipe.sensor.pixels, 2), axis=-1)
    assert kruskal(*(offset[labels == label] for label in range(len(recipe.classes)))).pvalue > 0.01
