import jax
import numpy as np
import pytest
from support import KNOWN, SIX_SCENES, known

from simcore.bodies.facets import build_facets
from simcore.constants import STEFAN_BOLTZMANN
from simcore.physics.earthshine import earthshine, earthshine_table
from simcore.physics.lighting import Lighting, Response, illumination, received
from simcore.physics.thermal import advance, conduction_rates

SPHERE = build_facets("sphere", {"radius": np.ones(1)}, 512)
NORMAL, AREA = np.stack(SPHERE.normal)[..., 0], SPHERE.area[:, 0]
STEP = jax.jit(advance)


def material_of(name):
    return SIX_SCENES.materials[SIX_SCENES.objects[name.split("/")[-1]].material[0]]


def evolve(start, seconds, steps, emission=0.0, heating=0.0, diffusivity=0.0, stages=2, limit=np.inf):
    """The sphere's facets after some time, under a steady heating in K/s."""
    temperature, load = (np.broadcast_to(part, AREA.shape).astype(np.float32)[:, None] for part in (start, heating))
    conduction = conduction_rates(SPHERE, np.float32([diffusivity]), float(limit))
    for _ in range(steps):
        step = np.array(seconds / steps, np.float32)
        temperature = STEP(
            temperature, SPHERE, np.float32([emission]), conduction, (load, 0 * load), step, np.array(stages)
        )
    return np.asarray(temperature)[:, 0]


def mean_absorbed(material, sunlight, infrared, albedo):
    """In W/m², 300 km above the point that has the Sun overhead."""
    one = np.ones((1, 1), np.float32)
    light = Lighting(None, None, one, one, *earthshine(earthshine_table(), one * np.float32(6371 / 6671), one))
    solar = material.solar_absorptance * 1361
    response = Response(solar * sunlight * one, material.emissivity * 237 * infrared * one, solar * 0.3 * albedo * one)
    up = (np.float32([0.48, 0.6, 0.64]) @ NORMAL)[:, None]
    return np.average(np.ravel(received(illumination(light, response), up, -up)), weights=AREA)


@known("cooling/")
def test_isolated_body_follows_the_analytic_cooling_curve(name, case):
    inputs = case["inputs"]
    emission = inputs["eps"] * STEFAN_BOLTZMANN / (inputs["rho"] * inputs["c"] * inputs["wall_m"])
    found = [evolve(inputs["T0_K"], time, int(np.ceil(time / 3)), emission)[0] for time in inputs["t_s"]]
    assert found == pytest.approx(case["value"], abs=case["tolerance"]["abs"])


@known("equilibrium/")
def test_isothermal_sphere_settles_where_its_loads_balance(name, case):
    material = material_of(name)
    sources = {
        "sun_only": (1, 0, 0),
        "earth_ir_only": (0, 1, 0),
        "sun_and_earth_ir": (1, 1, 0),
        "subsolar_all": (1, 1, 1),
    }
    for key, switches in sources.items():
        heating = mean_absorbed(material, *switches) / material.emissivity
        settled = evolve(300, 5, 200, STEFAN_BOLTZMANN, heating)[0]
        assert settled == pytest.approx(case["value"][key], abs=case["tolerance"]["abs"]), key


@known("temperature_at_92.5s/")
def test_isothermal_sphere_in_mid_window(name, case):
    material, start = material_of(name), SIX_SCENES.objects[name.split("/")[1]].initial_temperature.values[0]
    for key, sunlight in (("sunlit", 1), ("shadow", 0)):
        for wall, expected in zip(case["inputs"]["wall_mm"], case["value"][key], strict=True):
            capacity = material.density * material.specific_heat * wall / 1e3
            terms = (
                material.emissivity * STEFAN_BOLTZMANN / capacity,
                mean_absorbed(material, sunlight, 1, 0) / capacity,
            )
            assert evolve(start, 92.5, 100, *terms)[0] == pytest.approx(expected, abs=case["tolerance"]["abs"])


@pytest.mark.parametrize(("name", "constants"), KNOWN["stiffness/radiative_time_constant"]["value"].items())
def test_disturbance_decays_with_the_radiative_time_constant(name, constants):
    material, start = material_of(name), SIX_SCENES.objects[name].initial_temperature.values[0]
    emission = material.emissivity * STEFAN_BOLTZMANN / (material.density * material.specific_heat * 1e-3)
    warm, cool = (evolve(start + offset, constants[2], 20, emission, emission * start**4)[0] for offset in (1, -1))
    assert (warm - cool) / 2 == pytest.approx(np.exp(-1), rel=2e-3)


@pytest.mark.parametrize("stages", [2, 6])
def test_integrator_is_of_second_order(stages):
    exact = (400.0**-3 + 3 * 1e-10 * 100) ** (-1 / 3)
    coarse, fine = (evolve(400, 100, steps, 1e-10, stages=stages)[0] - exact for steps in (10, 20))
    assert coarse / fine == pytest.approx(4, rel=0.15)


def test_stiff_conduction_is_stable_and_decays_at_the_analytic_rate():
    found = evolve(300 + 50 * NORMAL[0], 50, 25, diffusivity=0.01, stages=12)
    assert np.average(found, weights=AREA) == pytest.approx(300, abs=1e-3)
    np.testing.assert_allclose(found, 300 + 50 * np.exp(-2 * 0.01 * 50) * NORMAL[0], atol=0.3)


def test_limited_conduction_is_stable_and_conserves_heat():
    start = np.random.default_rng(0).uniform(200, 400, len(AREA))
    found = evolve(start, 200, 200, diffusivity=1e3, stages=8, limit=10)
    assert np.average(found, weights=AREA) == pytest.approx(np.average(start, weights=AREA), abs=0.01)
    assert np.ptp(found) < 1
