"""Panels, fragments and meshes, from a recipe to their light, against ray casts and closed forms."""

import shutil

import numpy as np
import pytest
import trimesh
from support import DARK, GREY, VISIBLE_SHARE, assert_same, in_body, lone, sight_of, solar_flux

import simcore
from simcore import DatasetError, RecipeError, simulate
from simcore.bench.reference import sky
from simcore.bench.reference.light import planck
from simcore.bench.reference.rays import first_hits, is_shaded, outline_area
from simcore.bodies.directions import even_directions
from simcore.constants import STEFAN_BOLTZMANN
from simcore.space.ephemeris import Epoch

WINGED = {
    "kind": "box_wing",
    "length": "1 m",
    "width": "1.2 m",
    "height": "1.6 m",
    "wing_length": "2 m",
    "wing_width": "1.4 m",
}
SHAPES = {
    "plate": {"kind": "plate", "length": "1 m", "width": "2 m"},
    "box": {"kind": "box", "length": "1 m", "width": "1.2 m", "height": "1.6 m"},
    "box_wing": WINGED,
    "fragment": {"kind": "fragment", "radius": "1 m", "half_angle": "70 deg"},
}
SUN_ONLY = {"environment": {"earth_infrared": "0 W/m2", "albedo": 0}}
EARTH_ONLY = {"environment": {"solar_constant": "0 W/m2"}}
MASSIVE = {"initial_temperature": "1 K", "wall": "1 m"}


def sheet(x, low, high):
    corners = np.array([[-x, low, 0], [x, low, 0], [x, high, 0], [-x, high, 0]], float)
    return corners[[[0, 1, 2], [0, 2, 3]]]


def cap(radius, angle, rings=8, segments=24):
    polar, azimuth = np.meshgrid(
        np.linspace(0, angle, rings + 1), np.linspace(0, 2 * np.pi, segments + 1), indexing="ij"
    )
    points = radius * np.stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)], -1)
    a, b, c, d = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
    return np.concatenate([np.stack([a, b, c], -2).reshape(-1, 3, 3), np.stack([a, c, d], -2)[1:].reshape(-1, 3, 3)])


BOX = trimesh.creation.box([1, 1.2, 1.6]).triangles
WINGS = np.concatenate([sheet(0.7, 0.6, 2.6), sheet(0.7, -2.6, -0.6)])
TRIANGLES = {"plate": sheet(0.5, -1, 1), "box": BOX, "box_wing": np.concatenate([BOX, WINGS])}
TRIANGLES |= {"fragment": cap(1.003, np.radians(70)), "mesh": TRIANGLES["box_wing"]}  # its chords cut 0.3% off


def obj_text(**parts):
    lines = []
    for name, corners in parts.items():
        lines += [f"usemtl {name}"]
        for triangle in 1000 * corners:
            lines += [*(f"v {x:.6f} {y:.6f} {z:.6f}" for x, y, z in triangle), "f -3 -2 -1"]
    return "mtllib absent.mtl\n" + "\n".join(lines) + "\n"


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """The mesh is the box-wing again, in millimetres and with inward normals."""
    path = tmp_path_factory.mktemp("mesh") / "winged.obj"
    path.write_text(obj_text(body=BOX[:, ::-1], wings=WINGS))
    return SHAPES | {"mesh": {"kind": "mesh", "file": str(path), "unit": "mm"}}


def recipe_of(shapes, kind, overrides=None, **keys):
    parts = {"parts": {"wings": "other"}} if kind in ("box_wing", "mesh") else {}
    return lone(shapes[kind], {"materials.other": GREY} | (overrides or {}), **parts | keys)


def lit_area(corners, sight, source, rays=150):
    """∫ cos(source) over what shows toward `sight` and is open to `source`, in m²."""
    triangle, points, area = first_hits(corners, sight, rays)
    normal = sky.unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))[triangle]
    normal *= np.sign(normal @ sight)[:, None]
    return [
        area * np.sum(np.maximum(normal @ way, 0) * ~is_shaded(corners, points, way)) for way in np.atleast_2d(source)
    ]


@pytest.mark.parametrize(
    ("kind", "error"), [("plate", 0.005), ("box", 0.005), ("box_wing", 0.02), ("fragment", 0.02), ("mesh", 0.03)]
)
def test_projected_area_is_that_of_a_ray_cast(shapes, kind, error):
    arrays = simulate(recipe_of(shapes, kind))
    for view in range(2):
        expected = [outline_area(TRIANGLES[kind], sight, 300) for sight in in_body(arrays, sight_of(arrays, view))]
        np.testing.assert_allclose(arrays["truth/projected_area"][:, 0, view, 0], expected, rtol=error)


@pytest.mark.parametrize("kind", ["plate", "box_wing", "fragment", "mesh"])
def test_sunlight_is_reflected_only_where_it_reaches_and_shows(shapes, kind):
    recipe = recipe_of(shapes, kind, SUN_ONLY)
    arrays = simulate(recipe)
    suns = in_body(
        arrays, Epoch(recipe.scenes["orbit"].start).sun(np.array([10.0]))[:, :3] - arrays["truth/position"][:, 0, 0]
    )
    radiance = 0.4 * solar_flux(recipe) * VISIBLE_SHARE / np.pi
    sights = in_body(arrays, sight_of(arrays, 1))
    expected = radiance * np.ravel([lit_area(TRIANGLES[kind], *pair) for pair in zip(sights, suns, strict=True)])
    np.testing.assert_allclose(
        arrays["truth/intensity"][:, 0, 1, 0, 0], expected, rtol=0.02, atol=0.02 * expected.max()
    )


@pytest.mark.parametrize("kind", ["box_wing", "mesh"])
def test_earths_light_is_shadowed_too(shapes, kind):
    arrays = simulate(recipe_of(shapes, kind, EARTH_ONLY, **MASSIVE), range(6))
    position = arrays["truth/position"][:, 0, 0]
    solid_angle = 2 * np.pi * (1 - np.sqrt(1 - (6371 / 6993) ** 2))
    radiance = 0.2 * planck((8e-6, 12e-6), (237 / STEFAN_BOLTZMANN) ** 0.25) / np.pi
    for found, sight, nadir in zip(
        arrays["truth/intensity"][:, 0, 0, 1, 0],
        in_body(arrays, sight_of(arrays)),
        in_body(arrays, -position),
        strict=True,
    ):
        share, turn = (np.arange(150) + 0.5) / 150, np.arange(150) * 2.399963
        across = sky.unit(np.cross(nadir, [1, 2, 3]))
        cos = 1 - share * solid_angle / (2 * np.pi)
        disc = np.outer(cos, nadir) + np.sqrt(1 - cos**2)[:, None] * (
            np.outer(np.cos(turn), across) + np.outer(np.sin(turn), np.cross(nadir, across))
        )
        assert found == pytest.approx(
            radiance * solid_angle * np.mean(lit_area(TRIANGLES[kind], sight, disc, 60)), rel=0.06
        )


@pytest.mark.parametrize("kind", ["plate", "box", "box_wing", "fragment", "mesh"])
def test_body_in_the_dark_loses_what_it_shows(shapes, kind):
    """A grey body at one temperature radiates as four times its mean outline, and a thin wall counts once.

    The wings are twice as dense, so that each of their sides weighs as much in the mean as it does in the heat.
    """
    dense = {"materials.other": GREY | {"density": "4000 kg/m3"}}
    arrays, corners = simulate(recipe_of(shapes, kind, DARK | dense, wall="20 mm"), [0]), TRIANGLES[kind]
    outline = np.mean([outline_area(corners, way, 60) for way in even_directions(200)])
    box, wings = 1 * 1.2 * 1.6 - 0.96 * 1.16 * 1.56, 2 * 0.02 * trimesh.triangles.area(WINGS).sum()
    sheets = {"plate": 2 * 0.02, "fragment": 2 * np.pi / 3 * (1 - 0.98**3) * (1 - np.cos(np.radians(70)))}
    volume = sheets.get(kind, box + wings * (kind != "box"))
    drop = 4 * outline * 0.8 * STEFAN_BOLTZMANN * 300**4 * 10 / (2000 * 800 * volume)
    assert 300 - arrays["truth/temperature"][0, 0, 0] == pytest.approx(drop, rel=0.02)


def test_mesh_and_built_in_shape_agree_with_a_material_for_each_part(shapes):
    other = GREY | {
        "solar_absorptance": 0.95,
        "emissivity": 0.3,
        "density": "500 kg/m3",
        "band_emissivity": {"lwir": 0.5},
    }
    settings = {"materials.other": other, "materials.grey.conductivity": "200 W/(m K)", "window.start": "40 s"}
    built, meshed = (simulate(recipe_of(shapes, kind, settings)) for kind in ("box_wing", "mesh"))
    same = simulate(recipe_of(shapes, "mesh", settings | {"materials.other": GREY}))
    np.testing.assert_allclose(meshed["truth/temperature"], built["truth/temperature"], atol=1)
    np.testing.assert_allclose(meshed["truth/intensity"][:, :, :, 1], built["truth/intensity"][:, :, :, 1], rtol=0.04)
    assert np.abs(same["truth/temperature"] - meshed["truth/temperature"]).max() > 5


def test_dataset_keeps_its_mesh_and_is_another_if_that_changes(shapes, tmp_path):
    source = shutil.copy(shapes["mesh"]["file"], tmp_path / "mine.OBJ")
    own = {"mesh": shapes["mesh"] | {"file": str(source)}}
    recipe, text = recipe_of(own, "mesh"), source.read_text()
    first = simcore.generate(recipe, tmp_path / "data")
    expected = first.render(3)
    assert str(tmp_path) not in (first.folder / "manifest.json").read_text()
    source.write_text(text + "# changed\n")
    with pytest.raises(DatasetError, match=r"differs in objects\.it\.shape\.file"):
        simcore.generate(recipe, first.folder)

    source.unlink()
    moved = simcore.open_dataset(first.folder.rename(tmp_path / "moved"))
    np.testing.assert_array_equal(moved.render(3), expected)
    assert_same(simcore.generate(moved.recipe, moved.folder)[3], moved[3])
    (copy,) = moved.folder.glob("mesh-*.obj")
    copy.write_text(text + "\n")
    assert simcore.verify(moved).faults == {copy.name: "altered"}
    with pytest.raises(DatasetError, match="altered"):
        moved.render(4)
    source.write_text(text)
    assert simcore.verify(simcore.generate(recipe, moved.folder))


def test_mesh_is_found_beside_the_recipe_that_names_it_and_faults_name_the_key(shapes, tmp_path):
    (tmp_path / "parts").mkdir()
    shutil.copy(shapes["mesh"]["file"], tmp_path / "parts" / "a.obj")
    (tmp_path / "parts" / "base.toml").write_text(
        'extends = "quickstart"\nobjects.tank.shape = { kind = "mesh", file = "a.obj", unit = "inch" }'
    )
    (tmp_path / "top.toml").write_text('extends = "parts/base.toml"')
    shape = simcore.load_recipe(tmp_path / "top.toml").objects["tank"].shape
    assert (shape.file, shape.unit) == (str(tmp_path / "parts" / "a.obj"), 0.0254)
    (tmp_path / "empty.stl").touch()
    for key, value, message in [
        ("shape.file", str(tmp_path / "parts" / "b.obj"), "not a file. Did you mean a.obj"),
        ("shape.file", str(tmp_path / "top.toml"), "not an STL, OBJ, PLY or glTF"),
        ("shape.file", str(tmp_path / "empty.stl"), r"objects\.tank\.shape\.file: .*empty\.stl"),
        ("shape.unit", "kg", "not one for a length"),
        ("shape.unit", "km", r"e\+06 m across"),
        ("parts.wing", "gold", "no part wing. Did you mean wings"),
        ("parts.wings", "gould", "Did you mean gold"),
    ]:
        with pytest.raises(RecipeError, match=message):
            simulate(simcore.load_recipe(tmp_path / "top.toml", {f"objects.tank.{key}": value}), [0])
