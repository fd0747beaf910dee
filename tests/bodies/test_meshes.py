import numpy as np
import pytest
import trimesh

from simcore.arrays import Vector
from simcore.bodies import meshes
from simcore.bodies.directions import SIDE, even_directions, grid_directions, grid_position, solid_angles
from simcore.bodies.panels import panelled
from simcore.bodies.revolved import fragment, revolved
from simcore.bodies.surfaces import inertia

CUBE = trimesh.creation.box([2, 2, 2])


def prepare(tmp_path, corners):
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners), process=False).export(tmp_path / "a.stl")
    return meshes.prepared(tmp_path / "a.stl", [], 64)


def test_repeated_hidden_and_sliver_faces_add_no_area_and_leave_conduction_mild(tmp_path, monkeypatch):
    slivers = np.array([[[1, -1, 1], [1, 1, 1], [1 + 1e-6, 0, 1 + 1e-6]], [[1, 1, 1], [1.0001, 1, 1], [1, 1.0001, 1]]])
    corners = np.concatenate([CUBE.triangles, CUBE.triangles[:4], CUBE.triangles / 2, slivers])
    mesh = prepare(tmp_path, corners)
    facets = mesh.body(np.ones(1)).facets
    assert facets.area.sum() == pytest.approx(24, rel=1e-3)
    assert (facets.contact.sum(axis=0) / facets.area).max() <= 64.1 / facets.area.mean()
    links = np.zeros((len(mesh.area),) * 2)
    np.add.at(links, (np.arange(len(mesh.area)), mesh.neighbours), mesh.contact)
    np.testing.assert_array_equal(links, links.T)
    assert np.median(links.sum(axis=0)) == pytest.approx(4, rel=0.2)  # as on a grid of squares
    np.testing.assert_allclose(
        inertia(mesh.body(np.ones(1)).moments, np.ones((1, 1)))[0], np.eye(3) * 24 * 4 * 5 / 18, atol=0.02
    )

    monkeypatch.setattr(meshes, "_prepare", None)
    np.testing.assert_array_equal(prepare(tmp_path, corners).hidden, mesh.hidden)  # from the cache


def test_box_with_a_hole_radiates_as_its_hull(tmp_path):
    mesh = prepare(tmp_path, CUBE.triangles[CUBE.face_normals[:, 2] < 1])
    area = np.concatenate([mesh.area, mesh.area[mesh.is_double]]) * mesh.radius**2
    assert (area.sum(), np.sum(area * (1 - mesh.blocked[:, 0]))) == pytest.approx((40, 24), rel=0.02)


def test_grid_of_directions_finds_its_own_points_and_integrates():
    grid, between = grid_directions(SIDE), even_directions(500)
    row, column = grid_position(Vector(*between.T), SIDE)
    assert np.sum(grid[(np.rint(row) * SIDE + np.rint(column)).astype(int)] * between, axis=1).min() > np.cos(
        np.radians(8)
    )
    np.testing.assert_allclose(solid_angles(grid) @ np.maximum(grid @ between.T, 0), np.pi, rtol=0.005)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (revolved("sphere", {"radius": np.ones(1)}, 512), [2 / 3] * 3),
        (revolved("cylinder", {"radius": np.ones(1), "height": 2 * np.ones(1)}, 512), [35 / 36, 35 / 36, 5 / 6]),
        (fragment({"radius": np.ones(1), "half_angle": np.full(1, np.pi / 2)}, 512), [5 / 12, 5 / 12, 2 / 3]),
        (panelled("plate", {"length": np.ones(1), "width": 2 * np.ones(1)}, 512), [4 / 12, 1 / 12, 5 / 12]),
        (panelled("box", dict.fromkeys(("length", "width", "height"), np.ones(1)), 512), [5 / 18] * 3),
    ],
    ids=["sphere", "can", "hemisphere", "plate", "cube"],
)
def test_inertia_of_thin_shells(body, expected):
    per_mass = inertia(body.moments, np.ones((1, 1)))[0] / body.facets.area.sum()
    np.testing.assert_allclose(per_mass, np.diag(expected), atol=0.004)
