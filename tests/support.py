"""What several test files share."""

import json
import os
import re
from pathlib import Path
from unittest import mock

import erfa
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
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


ORBIT = {
    "kind": "elements",
    "semi_major_axis": "7000 km",
    "inclination": "50 deg",
    "raan": "30 deg",
    "true_anomaly": "0 deg",
}
GREY = {
    "solar_absorptance": 0.6,
    "emissivity": 0.8,
    "density": "2000 kg/m3",
    "specific_heat": "800 J/(kg K)",
    "conductivity": "0 W/(m K)",
}
VISIBLE_SHARE = 530.11 / 1366.1  # of sunlight from 0.4 to 0.7 µm, in ASTM E490-00a
ON_ONE_POINT = {"release": {"speed": False, "min_separation": 0}}
DARK = {"environment": {"solar_constant": "0 W/m2", "earth_infrared": "0 W/m2", "albedo": 0}}


def lone(shape, overrides=None, **keys):
    """One object in orbit, seen from two sides in a visible and a thermal band. Recipes of a shape share kernels."""
    item = {
        "shape": shape,
        "material": "grey",
        "wall": "1 mm",
        "initial_temperature": "300 K",
        "motion": {"kind": "fixed"},
    }
    sides = [
        {"kind": "relative", "range": "900 km", "azimuth": f"{azimuth} deg", "elevation": "5 deg"}
        for azimuth in (20, 250)
    ]
    bands = {
        "visible": {"range": ["0.4 um", "0.7 um"], "exposure": "1 us"},
        "lwir": {"range": ["8 um", "12 um"], "exposure": "0.1 ms"},
    }
    recipe = {
        "episodes": 12,
        "window": {"start": "10 s", "duration": "0.4 s", "frame_rate": "10 Hz"},
        "output": {"chip_size": 0, "full_frames": 0},
        "sensor": {"pixels": [32, 32], "bands": bands},
        "objects": {"it": item | keys},
        "materials": {"grey": GREY},
        "scenes": {"orbit": {"start": "2025-03-20T12:00:00Z", "path": ORBIT, "observers": sides}},
    }
    return simcore.load_recipe(recipe, overrides)


def solar_flux(recipe, scene="orbit"):
    """In W/m² at the Earth on the scene's date, by ERFA's ephemeris."""
    distance = np.linalg.norm(erfa.epv00(*erfa.dtf2d("TT", *recipe.scenes[scene].start.timetuple()[:6]))[0]["p"])
    return recipe.environment.solar_constant / distance**2


def in_body(arrays, vectors, frame=0):
    """Unit GCRS vectors [episode, 3] in the axes of each episode's first object."""
    turned = Rotation.from_quat(arrays["truth/attitude"][:, 0, frame]).inv().apply(vectors)
    return turned / np.linalg.norm(turned, axis=-1, keepdims=True)


def sight_of(arrays, view=0, frame=0):
    return arrays["sensor/position"][:, view, frame] - arrays["truth/position"][:, 0, frame]
