"""What several test files share."""

import json
import os
import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from typer.testing import CliRunner

import simcore
from simcore.cli.main import app

# Computed without simcore, by closed forms, quadrature, astropy, skyfield and SciPy's integrators.
KNOWN = json.loads(Path(__file__).with_name("independent_values.json").read_text())
SIX_SCENES = simcore.load_recipe("six-scenes")


def known(pattern):
    """Parametrize `name` and `case` over the independent values whose name matches."""
    names = [name for name in KNOWN if re.search(pattern, name)]
    assert names
    return pytest.mark.parametrize(("name", "case"), [(name, KNOWN[name]) for name in names], ids=names)


def only(*names):
    """Overrides that remove all other objects."""
    return {f"objects.{name}": False for name in SIX_SCENES.objects if name not in names}


# Two objects of one shape, four frames and small images: few kernels, and quick to run.
TINY = only("master_cabin", "heavy_decoy") | {"episodes": 7, "window.duration": "0.4 s", "sensor.pixels": [200, 224]}
SETTINGS = [part for key, value in TINY.items() for part in ("--set", f"{key}={json.dumps(value)}")]


def tiny(overrides=None):
    return simcore.load_recipe(simcore.load_recipe("six-scenes", TINY), overrides)


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name, strict=True)


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.sum(a * np.asarray(b), axis=-1)))


def simcore_command(*arguments):
    """Run a command in this process, with its environment put back afterwards, and return what it printed."""
    with mock.patch.dict(os.environ):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def everything(dataset):
    return {name: dataset.read(name) for name in dataset.names}
