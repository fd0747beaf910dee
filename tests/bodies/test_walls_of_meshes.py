"""The material behind a mesh's facets and the heat that crosses it, against closed forms."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from simcore.bodies import directions, meshes
from simcore.constants import STEFAN_BOLTZMANN

TURN = Rotation.from_rotvec([0.3, -0.7, 0.4]).as_matrix()
SHEET = (1361 / (2 * STEFAN_BOLTZMANN)) ** 0.25  # K: black, and face-on to the Sun


def box(sides, centre=(0, 0, 0)):
    return trimesh.creation.box(sides).triangles + centre


def box_shell(sides):
    return lambda wall: np.prod(sides) - np.prod(np.maximum(np.subtract(sides, 2 * wall), 0))


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Each array of triangles is a part. Shadows take most of the time and do not matter here, so they are coarse."""
    monkeypatch.setattr(directions, "SIDE", 9)

    def prepare(*parts, facets=128):
        lines = []
        for number, corners in enumerate(parts):
            lines += [f"o {number}", *(f"v {x:.9g} {y:.9g} {z:.9g}" for x, y, z in corners.reshape(-1, 3))]
            lines += [f"f {-first} {1 - first} {2 - first}" for first in range(3 * len(corners), 0, -3)]
        (tmp_path / "a.obj").write_text("\n".join(lines))
        return meshes._prepare(tmp_path / "a.obj", [str(number) for number in range(len(parts))], facets)

    return prepare


def matrix_of(others, conductance):
    """Heat that leaves each facet for each one's kelvin, per unit of conductivity."""
    links = np.zeros((others.shape[1],) * 2)
    np.add.at(links, (np.arange(len(links)), others), conductance)
    np.testing.assert_allclose(links, links.T, rtol=1e-6)
    return np.diag(links.sum(axis=1)) - links


def balance(mesh, wall, conductivity, flux, is_black=True):
    """Steady temperatures in K, for the flux in W/m² that each facet absorbs."""
    inside, area = mesh.interior(np.ones(1), np.array([wall])), mesh.area * mesh.radius**2
    own = inside.wall[:, 0].astype(float)
    along = matrix_of(mesh.neighbours, mesh.contact * np.minimum(own, own[mesh.neighbours]))
    links = conductivity * (along + matrix_of(inside.opposite, inside.conductance[..., 0]))
    temperature, emission = np.full(len(area), 400.0), STEFAN_BOLTZMANN * area * is_black
    for _ in range(12):
        surplus = flux * area - emission * temperature**4 - links @ temperature
        temperature += np.linalg.solve(links + np.diag(4 * emission * temperature**3), surplus)
    return temperature


def middles(mesh):
    """[facet, xyz] in m, about the middle of the mesh's bounds."""
    centre, count = mesh.corners.mean(axis=0) * mesh.radius, np.maximum(np.bincount(mesh.facet), 1)
    return np.stack([np.bincount(mesh.facet, axis) / count for axis in centre], axis=1)


PANEL = box([1, 1, 0.003])
IS_UP, IS_DOWN = (side * trimesh.creation.box().face_normals[:, 2] > 0.5 for side in (1, -1))
BALL, ROD = trimesh.creation.icosphere(2), trimesh.creation.cylinder(0.01, 0.5, sections=16)
TUBE, CONE = trimesh.creation.annulus(0.497, 0.5, 0.5, sections=24), trimesh.creation.cone(1, 2, sections=24)
SOLIDS = {
    "panel": (PANEL @ TURN, box_shell([1, 1, 0.003])),
    "repeated faces": (np.concatenate([PANEL, PANEL[:7], PANEL[:, ::-1]]), box_shell([1, 1, 0.003])),
    "layers": (np.concatenate([box([1, 1, 0.01], (0, 0, z / 100)) for z in range(3)]) @ TURN, box_shell([1, 1, 0.03])),
    "cube": (box([1, 1, 1])[:, ::-1], box_shell([1, 1, 1])),
    "component inside": (np.concatenate([box([1, 1, 1]), box([0.99] * 3)]), box_shell([1, 1, 1])),
    "hollow": (
        np.concatenate([box([1, 1, 1]), box([0.99] * 3)[:, ::-1]]),
        lambda wall: box_shell([1, 1, 1])(min(wall, 0.005)),
    ),
    "ball": (BALL.triangles, lambda wall: BALL.volume * (1 - max(1 - wall * BALL.area / 3 / BALL.volume, 0) ** 3)),
    "cone": (CONE.triangles, lambda wall: CONE.volume * (1 - max(1 - wall * CONE.area / 3 / CONE.volume, 0) ** 3)),
    "rod": (ROD.triangles, lambda wall: ROD.volume * (1 - max(1 - wall / 0.0098, 0) ** 2)),
    "tube": (TUBE.triangles, lambda wall: min(TUBE.area * wall, TUBE.volume)),
}


@pytest.mark.parametrize("name", SOLIDS)
def test_walls_add_up_to_the_shell_and_never_to_more_than_the_solid(prepare, name):
    (corners, shell), walls = SOLIDS[name], np.array([1e-6, 5e-4, 0.002, 0.008, 0.05, 0.2, 1, 5])
    mesh = prepare(corners)
    inside = mesh.interior(np.ones(len(walls)), walls)
    volumes = mesh.radius**2 * mesh.area @ inside.wall
    np.testing.assert_allclose(volumes, [shell(wall) for wall in walls], rtol=0.02)
    assert volumes.max() <= shell(5) * 1.001
    np.testing.assert_allclose(inside.wall[:, 0], 1e-6, rtol=1e-6)
    assert (np.diff(inside.wall) >= -1e-6 * inside.wall[:, 1:]).all()
    assert not inside.conductance[..., 0].any()
    matrix_of(inside.opposite, inside.conductance[..., -1])


def test_overlapping_solids_hold_their_union_once(prepare):
    mesh = prepare(np.concatenate([box([1, 1, 1]), box([1, 1, 1], (0.5, 0.5, 0.5))]), facets=512)
    volumes = mesh.radius**2 * mesh.area @ mesh.interior(np.ones(2), np.array([1e-3, 1])).wall
    assert volumes == pytest.approx([10.5e-3, 1.875], rel=0.015)


@pytest.mark.parametrize("seed", range(2))
def test_heap_of_boxes_and_plates_is_never_heavier_than_its_union(prepare, seed):
    random = np.random.default_rng(seed)
    sides, centres = 10 ** random.uniform(-1.7, 0, (6, 3)), random.normal(0, 0.1, (6, 3))
    turns = Rotation.from_rotvec(random.normal(0, seed, (6, 3))).as_matrix()
    points = (random.uniform(-0.5, 0.5, (6, 20_000, 3)) * sides[:, None] + centres[:, None]) @ turns
    boxes = list(zip(sides, centres, turns, strict=True))
    holders = sum((np.abs(points @ turn.T - centre) <= own / 2).all(axis=2) for own, centre, turn in boxes)
    union = sides.prod(axis=1) @ np.mean(1 / holders, axis=1)
    mesh = prepare(np.concatenate([box(own, centre) @ turn for own, centre, turn in boxes]))
    assert 0.98 < mesh.radius**2 * mesh.area @ mesh.interior(np.ones(1), np.ones(1)).wall[:, 0] / union < 1.005


def test_sheets_keep_any_wall_and_have_no_links_across(prepare):
    inside = prepare(PANEL[IS_UP], box([1, 1, 1], (2, 0, 0))[IS_UP | IS_DOWN]).interior(np.ones(1), np.ones(1))
    assert (inside.wall == 1).all()
    assert not inside.conductance.any()


def test_panel_on_a_bulky_body_is_full_while_the_body_is_a_shell(prepare):
    mesh = prepare(box([1, 1, 1]), box([2, 0.8, 0.003], (1.4, 0, 0)), facets=512)
    # The second object is a thousandth of the first, and the third has walls that do not touch.
    inside = mesh.interior(np.array([1, 1e-3, 1]), np.array([0.01, 1e-5, 0.0014]))
    is_face = (mesh.part == 2) & (np.abs(mesh.normal[:, 2]) > 0.99) & (middles(mesh)[:, 0] > 0)
    assert mesh.radius**2 * mesh.area[is_face].sum() > 2
    assert np.median(inside.wall[is_face, 0]) == pytest.approx(0.0015, rel=1e-3)
    np.testing.assert_allclose(inside.wall[is_face, 0], 0.0015, rtol=0.05)  # a corner shares its material with the rim
    np.testing.assert_allclose(inside.wall[mesh.part == 1, 0], 0.01, rtol=0.06)
    assert inside.conductance[..., 0].sum() / 2 == pytest.approx(1.9 * 0.8 / 0.003, rel=0.01)
    np.testing.assert_allclose(inside.wall[:, 1], inside.wall[:, 0] / 1000, rtol=1e-5)
    np.testing.assert_allclose(inside.conductance[..., 1], inside.conductance[..., 0] / 1000, rtol=1e-5)
    assert not inside.conductance[..., 2].any()


@pytest.mark.parametrize(
    "parts",
    [[PANEL], [PANEL[IS_UP], PANEL[~IS_UP]], [box([1, 1, 0.001], (0, 0, 0.001)), box([1, 1, 0.002], (0, 0, -5e-4))]],
)
def test_aluminium_panel_in_the_sun_is_a_sheet_on_both_sides(prepare, parts):
    mesh = prepare(*(corners @ TURN for corners in parts), facets=512)
    temperature = balance(mesh, 0.0015, 167, 1361 * np.maximum(mesh.normal @ TURN[2], 0))
    is_face = np.abs(mesh.normal @ TURN[2]) > 0.99
    assert mesh.radius**2 * mesh.area[is_face].sum() == pytest.approx(2)
    np.testing.assert_allclose(temperature[is_face], SHEET * (2 / 2.012) ** 0.25, atol=1)  # the rim radiates too
    np.testing.assert_allclose(temperature[is_face], temperature[mesh.opposite[0, is_face]], atol=0.02)


def test_two_skins_without_a_rim_are_a_panel(prepare):
    mesh = prepare(PANEL[IS_UP], PANEL[IS_DOWN])
    np.testing.assert_allclose(balance(mesh, 0.002, 167, 1361 * (mesh.part == 1)), SHEET, atol=1)
    np.testing.assert_allclose(mesh.interior(np.ones(1), np.ones(1)).wall, 0.0015, rtol=1e-3)


def test_shadow_on_a_panel_stays_as_sharp_as_on_a_sheet(prepare):
    """Glass fibre carries heat about 1 cm along 3 mm, and a facet is 6 cm wide."""
    mesh = prepare(PANEL, facets=512)
    x, is_face = middles(mesh)[:, 0], np.abs(mesh.normal[:, 2]) > 0.99
    temperature = balance(mesh, 0.003, 0.3, np.where(x > 0, 1361, 200) * (mesh.normal[:, 2] > 0.99))
    opposite = mesh.opposite[0]
    mean = ((temperature**4 + temperature[opposite] ** 4) / 2) ** 0.25
    np.testing.assert_allclose(mean[is_face & (x > 0.1)], SHEET, atol=1.5)
    np.testing.assert_allclose(mean[is_face & (x < -0.1)], SHEET * (200 / 1361) ** 0.25, atol=1.5)


@pytest.mark.parametrize("thickness", [0.005, 0.05])
def test_foam_slab_drops_the_temperature_by_fouriers_law(prepare, thickness):
    mesh = prepare(box([1, 1, thickness]))
    is_lit, is_dark = mesh.normal[:, 2] > 0.99, mesh.normal[:, 2] < -0.99
    temperature = balance(mesh, thickness / 2, 0.03, 100 * is_lit, is_black=is_dark)
    is_inner = np.abs(middles(mesh)).max(axis=1) < 0.3
    drop = temperature[is_lit & is_inner].mean() - temperature[is_dark & is_inner].mean()
    assert drop == pytest.approx(100 * thickness / 0.03, rel=0.02)


def test_curved_wall_has_matching_facets_all_round(prepare):
    mesh = prepare(TUBE.triangles @ TURN)
    is_side = np.abs(mesh.normal[: len(mesh.area)] @ TURN[2]) < 0.1
    np.testing.assert_allclose(mesh.area[mesh.opposite[0]][is_side], mesh.area[is_side], rtol=0.03)
    np.testing.assert_allclose(mesh.conductance[0, is_side], mesh.area[is_side] * mesh.radius / 0.003, rtol=0.03)


def test_solid_ball_conducts_a_steady_gradient_as_the_solid_does(prepare):
    """Where T = z, ∫ |∇T|² dV is the volume. A wall of r / 3 gives two thirds of that, and the links the rest."""
    mesh = prepare(trimesh.creation.icosphere(3).triangles, facets=256)
    inside, z = mesh.interior(np.ones(1), np.ones(1)), mesh.normal[:, 2]
    np.testing.assert_allclose(inside.wall, 1 / 3, rtol=0.02)
    across = matrix_of(inside.opposite, inside.conductance[..., 0])
    assert z @ across @ z == pytest.approx(4 / 3 * np.pi / 3, rel=0.04)
