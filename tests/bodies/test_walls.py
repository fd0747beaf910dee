"""How much wall a body has room for, and the heat that crosses it."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.constants import Stefan_Boltzmann
from scipy.sparse.linalg import spsolve
from support import DARK, lone, solar_flux

from simcore import simulate
from simcore.bench.reference.mesh import volume_within
from simcore.bodies.facets import build_facets
from simcore.bodies.panels import panelled, panelled_interior
from simcore.bodies.walls import revolved_interior, revolved_volume, with_interior

SIDES = {"sphere": [], "cone_cylinder": ["cone_height", "cylinder_height"]}
KINDS = ["cone", "cylinder", "cone_cylinder", "ball_base_cone", "sphere"]
ALUMINIUM = {"density": "2700 kg/m3", "specific_heat": "900 J/(kg K)", "conductivity": "150 W/(m K)"}
BLACK = {"materials.grey": ALUMINIUM | {"solar_absorptance": 1, "emissivity": 1}, "model.facets": 32}


def walled(kind, size, wall, facets=128):
    size, wall = {key: np.array([value], float) for key, value in size.items()}, np.array([wall], float)
    if kind == "box":
        return with_interior(panelled(kind, size, facets).facets, panelled_interior(kind, size, wall, facets), 1)
    return with_interior(build_facets(kind, size, facets), revolved_interior(kind, size, wall, facets, 1), 1)


def links(facets):
    """The conductances as a matrix."""
    rows = np.broadcast_to(np.arange(len(facets.area)), facets.topology.neighbours.shape)
    return sparse.coo_array((facets.contact.ravel(), (rows.ravel(), facets.topology.neighbours.ravel()))).tocsc()


@given(st.sampled_from(KINDS), st.floats(0.05, 20), st.floats(0.01, 1.5), st.sampled_from([32, 150, 512]))
def test_wall_has_the_volume_of_the_real_shell_and_its_links_are_mutual(kind, height, wall, count):
    size = {"radius": 1.0} | dict.fromkeys(SIDES.get(kind, ["height"]), height)
    solid, hollow = (volume_within(kind, size, depth) for depth in (0, wall))
    assert revolved_volume(kind, size, wall) == pytest.approx(hollow, abs=1e-4 * solid)
    facets, mean = walled(kind, size, wall, count)
    assert mean * facets.relative_mass.sum() == pytest.approx(solid - hollow, rel=2e-3)
    matrix = links(facets)
    assert abs(matrix - matrix.T).max() <= 1e-5 * matrix.max()


@pytest.mark.parametrize(
    ("kind", "size", "axis", "error"),
    [
        ("box", {"length": 1, "width": 1, "height": 0.003}, 2, 0.01),
        ("cylinder", {"radius": 1, "height": 0.003}, 2, 0.01),
        ("cylinder", {"radius": 0.01, "height": 10}, 0, 0.02),
        ("sphere", {"radius": 0.005}, 0, 0.03),
        ("sphere", {"radius": 0.005}, 2, 0.03),
    ],
)
def test_solid_body_carries_an_even_flow_of_heat_down_fouriers_gradient(kind, size, axis, error):
    """Heat enters one side and leaves the other at 1 W/m², so T falls by 1 K a metre at a conductivity of 1."""
    facets, mean = walled(kind, size, 0.05)
    normal = facets.normal[axis][facets.topology.normal_of, 0]
    matrix, entering = mean[0] * links(facets).astype(float), facets.area[:, 0] * normal
    laplacian = sparse.diags_array(matrix.sum(axis=1) * (1 + 1e-9)) - matrix
    temperature = spsolve(laplacian.tocsc(), entering - entering.mean())
    half = size["height"] / 2 if axis == 2 and "height" in size else size["radius"]
    assert entering @ temperature / (entering @ normal) == pytest.approx(half, rel=error)


@pytest.mark.parametrize("kind", ["box", "cylinder", "mesh"])
def test_panel_3_mm_thick_is_as_warm_behind_as_in_front(kind, tmp_path):
    trimesh.creation.box([1, 1, 0.003]).export(tmp_path / "panel.stl")
    shape = {
        "box": {"kind": "box", "length": "1 m", "width": "1 m", "height": "3 mm"},
        "cylinder": {"kind": "cylinder", "radius": "0.5 m", "height": "3 mm"},
        "mesh": {"kind": "mesh", "file": tmp_path / "panel.stl", "unit": "m"},
    }[kind]
    lit = {"environment": {"earth_infrared": "0 W/m2", "albedo": 0}, "window.start": "60 s"}
    recipe = lone(shape, BLACK | lit, wall="10 mm", initial_temperature="300 K", motion={"kind": "sun"})
    arrays, expected = simulate(recipe, [0]), 300.0
    for _ in range(6000):
        expected += 0.01 * (solar_flux(recipe) - 2 * Stefan_Boltzmann * expected**4) / (2700 * 900 * 0.003)
    assert arrays["truth/temperature"][0, 0, 0] == pytest.approx(expected, abs=0.1)
    radiance = arrays["truth/intensity"][0, 0, :, 1, 0] / arrays["truth/projected_area"][0, 0, :, 0]
    assert radiance[0] == pytest.approx(radiance[1], rel=2e-3)  # one view sees each side


def test_ball_that_its_wall_fills_cools_as_a_solid_one():
    ball = {"kind": "sphere", "radius": "5 mm"}
    recipe = lone(ball, BLACK | DARK, wall={"uniform": ["5 mm", "50 mm"]})
    expected = (300.0**-3 + 3 * Stefan_Boltzmann * 10 / (2700 * 900 * 0.005 / 3)) ** (-1 / 3)
    np.testing.assert_allclose(simulate(recipe)["truth/temperature"][:, 0, 0], expected, atol=0.005)
