import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import known

from simcore.bodies.facets import build_facets
from simcore.physics.radiance import by_normal

SIDES = {"sphere": [], "cone_cylinder": ["cone_height", "cylinder_height"]}
bodies = st.tuples(
    st.sampled_from(["cone", "cylinder", "cone_cylinder", "ball_base_cone", "sphere"]),
    st.floats(0.01, 10),
    st.floats(0.01, 10),
    st.sampled_from([32, 100, 512, 1000]),
)


def make(kind, radius, height, count=512):
    size = {"radius": np.array([radius])} | {side: np.array([height]) for side in SIDES.get(kind, ["height"])}
    facets = build_facets(kind, size, count)
    return facets, np.stack(facets.normal, axis=-1)[facets.topology.normal_of, 0], facets.area[:, 0]


@known("projected_area/")
def test_projected_area_matches_the_analytic_outline(name, case):
    inputs, value = case["inputs"], case["value"]
    _, normal, area = make(name.split("/")[1].split("_r")[0], inputs["r_m"], inputs.get("h_m"))
    aspect = np.radians(inputs["aspect_from_nose_deg"])
    expected, surface = (value["projected"], value["surface"]) if "h_m" in inputs else (value, 4 * np.pi)
    for roll in np.linspace(0, 0.2, 5):
        sight = np.stack([np.sin(aspect) * np.cos(roll), np.sin(aspect) * np.sin(roll), np.cos(aspect)])
        np.testing.assert_allclose(area @ np.maximum(normal @ sight, 0), expected, rtol=case["tolerance"]["rel"])
    assert area.sum(dtype=float) == pytest.approx(surface, rel=1e-5)


@given(bodies)
def test_surface_is_closed_and_has_enough_facets(body):
    _, normal, area = make(*body)
    assert len(area) >= body[3]
    np.testing.assert_allclose(np.linalg.norm(normal, axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(area @ normal / area.sum(), 0, atol=1e-5)


@given(bodies)
def test_conduction_conserves_heat(body):
    facets, _, area = make(*body)
    temperature = np.random.default_rng(0).random(len(area))
    flows = facets.contact[..., 0] * (temperature[facets.topology.neighbours] - temperature)
    assert abs(flows.sum()) < 1e-9 * np.abs(flows).sum()


def test_conduction_on_a_sphere_has_the_eigenvalue_of_the_first_harmonic():
    facets, normal, area = make("sphere", 2.0, None)
    for harmonic in normal.T:
        flow = np.sum(facets.contact[..., 0] * (harmonic[facets.topology.neighbours] - harmonic), axis=0)
        assert harmonic @ flow / (area @ harmonic**2) == pytest.approx(-2 / 2.0**2, rel=0.01)


@pytest.mark.parametrize(("kind", "count"), [("cylinder", 512), ("sphere", 32), ("cone", 2000)])
def test_every_facet_is_gathered_once_into_its_normal(kind, count):
    facets, _, area = make(kind, 1.0, 2.0, count)
    gathered = by_normal(facets.topology, facets.area)[:, 0]
    np.testing.assert_allclose(gathered, np.bincount(facets.topology.normal_of, area), rtol=1e-5)
