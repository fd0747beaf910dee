"""Mesh files as programs write them, and as downloads leave them."""

import base64
import json
import struct

import numpy as np
import pytest
import trimesh
from support import lone

from simcore import RecipeError
from simcore.bodies.mesh_files import read_triangles

CORNERS = "".join(f"v {x} {y} {z}\n" for x in (0, 1) for y in (0, 1) for z in (0, 1))
QUADS = ["1 2 4 3", "5 7 8 6", "1 5 6 2", "3 4 8 7", "1 3 7 5", "2 6 8 4"]
OBJ = CORNERS + "".join(f"f {quad}\n" for quad in QUADS)
FILES = {
    "plain.obj": OBJ.encode(),
    "marked.obj": OBJ.replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs.obj": OBJ.replace(" ", "\t").replace("\nf", "\n  f").encode(),
    "latin.obj": ("# Größe\nmtllib gone.mtl\no Würfel\n" + OBJ.replace("\n", " # x\n")).encode("latin-1"),
    "textured.obj": (
        CORNERS + "vt 0 0\nvn 0 0 1\nl 1 2\n" + "".join(f"f {quad.replace(' ', '/1/1 ')}//1\n" for quad in QUADS)
    ).encode(),
    "degenerate.obj": (OBJ + "f 1 1 2\nf 1 2\n" + CORNERS).encode(),
    "binary.STL": trimesh.creation.box().export(file_type="stl"),
    "solid.stl": b"solid " + trimesh.creation.box().export(file_type="stl")[6:],
    "text.stl": trimesh.creation.box().export(file_type="stl_ascii").replace("\n", "\r\n").encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_file_as_tools_save_it_is_the_unit_cube(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    corners, part = read_triangles(tmp_path / name, [])
    assert (len(corners), trimesh.triangles.area(corners).sum(), part.max()) == (12, pytest.approx(6), 0)


@pytest.mark.parametrize("first", range(6))
def test_concave_polygon_has_its_own_area(tmp_path, first):
    corners = np.roll([(0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)], first, axis=0)
    (tmp_path / "l.obj").write_text("".join(f"v {x} 7 {z}\n" for x, z in corners) + "f 1 2 3 4 5 6\n")
    assert trimesh.triangles.area(read_triangles(tmp_path / "l.obj", [])[0]).sum() == pytest.approx(5)


@pytest.mark.parametrize("word", ["o", "g", "usemtl"])
def test_parts_are_objects_groups_or_materials(tmp_path, word):
    (tmp_path / "a.obj").write_text(
        OBJ.replace("f 1 2", f"{word} hull\nf 1 2").replace("f 2 6", f"{word} top lid\nf 2 6")
    )
    corners, part = read_triangles(tmp_path / "a.obj", ["top lid"])
    assert (corners[part == 1][..., 2] == 1).all()
    assert np.bincount(part).tolist() == [10, 2]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.obj", OBJ + "f 1 2 99\n"),
        ("a.obj", OBJ + "f 0 1 2\n"),
        ("a.obj", OBJ.replace("v 0 0 0", "v 0,5 0 0")),
        ("a.obj", OBJ.replace("v 0 0 0", "v nan 0 0")),
        ("a.obj", CORNERS),
        ("a.stl", FILES["binary.STL"][:-30]),
        ("a.stl", "<html>"),
    ],
)
def test_damaged_file_is_refused(tmp_path, name, data):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(ValueError, match=r"damaged|no faces|not a finite|cut short"):
        read_triangles(tmp_path / name, [])


@pytest.fixture
def read(tmp_path):
    def read(suffix, data, *parts):
        (tmp_path / f"a.{suffix}").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_triangles(tmp_path / f"a.{suffix}", parts)

    return read


def areas(found):
    """Of the faces in no part, and then of each part."""
    return np.bincount(found[1], trimesh.triangles.area(found[0])).round(6).tolist()


SMALL, LARGE = "0 0 0,1 0 0,0 2 0", "2 0 0,5 0 0,2 2 0"  # 1 m² and 3 m²
POINTS = "".join(f"v {corner}\n" for corner in f"{SMALL},{LARGE}".split(","))


def solid(name, triangle):
    vertices = "".join(f"vertex {corner}\n" for corner in triangle.split(","))
    return f"solid {name}\nfacet normal 0 0 1\nouter loop\n{vertices}endloop\nendfacet\nendsolid {name}\n"


def obj(first, second):
    return f"{POINTS}{first}\nf 1 2 3\n{second}\nf 4 5 6\n"


@pytest.mark.parametrize(
    ("suffix", "data", "parts", "expected"),
    [
        ("stl", solid("wing", SMALL) + solid("wing", LARGE), ["wing"], [0, 4]),
        ("stl", solid("Solid1", SMALL) + solid("Solid2", LARGE), ["Solid2"], [1, 3]),
        ("stl", solid("endsolid vertex 1", SMALL) + solid("", LARGE), ["endsolid vertex 1"], [3, 1]),
        ("stl", "solid e\n" + solid("e", LARGE) + "endsolid e\n", ["e"], [0, 3]),
        ("stl", (solid("a", SMALL) + solid("b", LARGE)).upper().replace("\n", "\r"), ["B"], [1, 3]),
        ("stl", solid("plate", "0 0 0,2 0 0,2 1 0,0 1 0"), [], [2]),
        ("obj", obj("g wing", "g wing left"), ["wing"], [0, 4]),
        ("obj", obj("g wing", "g wing left"), ["left"], [1, 3]),
        ("obj", obj("g wing", "g wing left"), ["wing", "left"], [0, 1, 3]),
        ("obj", obj("g wing right", "g wing  left"), ["wing left"], [1, 3]),
        ("obj", obj("usemtl Paint #1", "usemtl Paint #2"), ["Paint #2"], [1, 3]),
        ("obj", obj("g Paint", "g Paint #2"), ["Paint"], [3, 1]),
        ("obj", obj("o bus # the body", "o wing"), ["bus"], [3, 1]),
        ("obj", obj("g wing", "usemtl gold"), ["wing", "gold"], [0, 1, 3]),
        ("obj", obj("o Flu\u0308gel", "o Rumpf"), ["Flügel"], [3, 1]),
    ],
)
def test_part_is_all_faces_of_that_name(read, suffix, data, parts, expected):
    assert areas(read(suffix, data, *parts)) == expected


@pytest.mark.parametrize(
    ("encoding", "one", "other"),
    [
        *((encoding, "Flügel", "Flägel") for encoding in ("latin-1", "mac_roman", "utf-8-sig", "utf-16", "utf-16-be")),
        ("cp1251", "крыло", "сопло"),
        ("shift_jis", "本体", "太陽電池"),
        ("gbk", "天线", "机身"),
    ],
)
def test_name_is_found_in_any_encoding(read, encoding, one, other):
    assert areas(read("stl", (solid(one, SMALL) + solid(other, LARGE)).encode(encoding), other)) == [1, 3]
    assert areas(read("obj", obj(f"o {one}", f"o {other}").encode(encoding), other)) == [1, 3]


def test_binary_stl_may_be_padded_or_lack_its_count(read):
    whole = FILES["solid.stl"]
    assert areas(read("stl", whole + bytes(100))) == areas(read("stl", whole[:80] + bytes(4) + whole[84:])) == [6]
    with pytest.raises(ValueError, match="more follows its 12 triangles"):
        read("stl", whole + whole)


ELL = [(0, 0, 0), (3, 0, 0), (3, 1, 0), (1, 1, 0), (1, 3, 0), (0, 3, 0), (0, 0, 2)]
POLYGONS = [(0, 1, 6), (2, 3, 4, 5, 0, 1), (0, 5, 6), (2, 3, 4, 0)]  # 3, 5, 3 and 2 m²; two are concave


def ply(form):
    header = f"ply\nformat {form} 1.0\ncomment Größe\nelement vertex 7\nproperty uchar red\n"
    header += "property double x\nproperty double y\nproperty double z\nelement face 4\nproperty short flags\n"
    header += "property list uchar uint vertex_indices\nproperty list int float texcoord\n"
    header += "element edge 1\nproperty int vertex1\nproperty int vertex2\nend_header\n"
    rows = [("Bddd", (9, *point)) for point in ELL]
    rows += [(f"hB{len(face)}Iiff", (7, len(face), *face, 2, 0.5, 0.5)) for face in POLYGONS] + [("ii", (0, 1))]
    if form == "ascii":
        return (header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)).encode("latin-1")
    order = ">" if "big" in form else "<"
    return header.encode("latin-1") + b"".join(struct.pack(order + codes, *row) for codes, row in rows)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_may_mix_polygons_and_hold_other_properties(read, form):
    corners, _ = found = read("ply", ply(form))
    assert areas(found) == [13]
    assert np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2].sum() == 2 * 7  # wound alike


@pytest.mark.parametrize(
    "options", [{"file_type": "ply"}, {"file_type": "ply", "encoding": "ascii"}, {"file_type": "glb"}]
)
def test_file_that_trimesh_writes_has_its_triangles(read, options):
    ball = trimesh.creation.icosphere(1)
    np.testing.assert_allclose(read(options["file_type"], ball.export(**options))[0], ball.triangles, atol=1e-6)


def test_glb_places_nested_copies_as_trimesh_does(read):
    scene, random, parent = trimesh.Scene(), np.random.default_rng(0), None
    scene.geometry["box"] = trimesh.creation.box([1, 2, 3])
    for name in "abc":
        matrix = np.vstack([random.normal(size=(3, 4)), [0, 0, 0, 1]])
        scene.graph.update(name, parent, matrix=matrix, geometry="box")
        parent = name
    corners, part = read("glb", scene.export(file_type="glb"), "b")
    expected = scene.to_mesh()
    assert trimesh.triangles.area(corners).sum() == pytest.approx(expected.area)
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(expected.volume)  # a mirrored copy still faces outward
    np.testing.assert_allclose([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))], expected.bounds, atol=1e-5)
    assert np.bincount(part).tolist() == [12, 24]


# A square of 2 m² as a fan, with a fourth number after each corner; two small indices; and a square in 16 bits.
BUFFER = struct.pack("<16f", 0, 0, 0, 9, 1, 0, 0, 9, 1, 2, 0, 9, 0, 2, 0, 9) + bytes([0, 1, 3, 2])
BUFFER += struct.pack("<12h", 0, 0, 0, 32767, 0, 0, 32767, 32767, 0, 0, 32767, 0)
CORNER = {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}
FAN = {"attributes": {"POSITION": 0}, "mode": 6}
DOCUMENT = {
    "asset": {"version": "2.0"},
    "scenes": [{"nodes": [0]}],
    "nodes": [{"mesh": 0}],
    "meshes": [{"primitives": [FAN]}],
    "accessors": [CORNER, {"bufferView": 1, "componentType": 5121, "count": 4, "type": "SCALAR"}],
    "bufferViews": [
        {"buffer": 0, "byteLength": 64, "byteStride": 16},
        {"buffer": 0, "byteOffset": 64, "byteLength": 28},
    ],
    "buffers": [{"byteLength": len(BUFFER)}],
}


def glb(**changes):
    text = json.dumps(DOCUMENT | changes).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(BUFFER), b"BIN\0") + BUFFER
    return b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body


def copies(accessor):
    return {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": accessor}}}}


@pytest.mark.parametrize(
    ("changes", "area", "farthest"),
    [
        ({}, 2, (1, 2, 0)),
        ({"meshes": [{"primitives": [FAN | {"mode": 5, "indices": 1}, FAN | {"mode": 1}]}]}, 2, (1, 2, 0)),
        (
            {"nodes": [{"mesh": 0, "translation": [2, 0, 0], "rotation": [0.5] * 4, "scale": [3, 1, 1]}]},
            6,
            (2, 3, 2),
        ),
        ({"nodes": [{"camera": 0, "children": [1], "scale": [2, 2, 2]}, {"mesh": 0}, {"mesh": 0}]}, 8, (2, 4, 0)),
        ({"scenes": [], "nodes": [{"mesh": 0}, {"children": [0], "translation": [0, 0, 1]}]}, 2, (1, 2, 1)),
        ({"scene": 1, "scenes": [{"nodes": [0]}, {"nodes": [1]}], "nodes": [{}, {"mesh": 0}]}, 2, (1, 2, 0)),
        ({"nodes": [copies(0) | {"scale": [2, 1, 1]}]}, 16, (4, 4, 0)),
        ({"meshes": [{"primitives": [FAN | {"targets": [{"POSITION": 0}]}], "weights": [0.5]}]}, 4.5, (1.5, 3, 0)),
        (
            {"accessors": [CORNER | {"bufferView": 1, "byteOffset": 4, "componentType": 5122, "normalized": True}]},
            1,
            (1, 1, 0),
        ),
        ({"extensionsRequired": ["KHR_texture_basisu"], "images": [{"uri": "absent.ktx2"}]}, 2, (1, 2, 0)),
    ],
)
def test_glb_gives_the_geometry_of_its_default_scene(read, changes, area, farthest):
    found = read("glb", glb(**changes))
    assert areas(found) == [area]
    np.testing.assert_allclose(found[0].max(axis=(0, 1)), farthest, atol=1e-6)


def test_sparse_accessor_replaces_its_elements(read):
    sparse = {"count": 1, "indices": {"bufferView": 1, "byteOffset": 1, "componentType": 5121}}
    sparse["values"] = {"bufferView": 0, "byteOffset": 32}  # the second corner moves to the third
    assert areas(read("glb", glb(accessors=[CORNER | {"sparse": sparse}]))) == [1]


def test_gltf_may_embed_its_buffer(read):
    uri = "data:application/octet-stream;base64," + base64.b64encode(BUFFER).decode()
    assert areas(read("gltf", json.dumps(DOCUMENT | {"buffers": [{"uri": uri}]}))) == [2]


def test_glb_parts_are_materials_nodes_or_meshes(read):
    data = glb(
        materials=[{"name": "Gold.001"}],
        meshes=[{"name": "panel", "primitives": [FAN]}, {"primitives": [FAN | {"material": 0}, FAN]}],
        nodes=[
            {"name": "all", "children": [1, 2, 3]},
            *({"name": "wing", "mesh": mesh} for mesh in (0, 1)),
            {"mesh": 0},
        ],
    )
    assert areas(read("glb", data, "wing")) == [2, 6]
    assert areas(read("glb", data, "all", "panel")) == [0, 4, 4]
    assert areas(read("glb", data, "all", "panel", "wing", "Gold.001")) == [0, 0, 2, 4, 2]


@pytest.mark.parametrize(
    ("suffix", "data", "message"),
    [
        ("glb", glb(extensionsRequired=["KHR_draco_mesh_compression"]), "compressed with KHR_draco"),
        ("glb", glb(extensionsRequired=["EXT_meshopt_compression"]), "compressed with EXT_meshopt"),
        ("glb", glb(extensionsRequired=["EXT_new_shapes"]), "needs the extension EXT_new_shapes"),
        ("glb", glb(buffers=[{"uri": "a.glb"}]), "in another file, a.glb"),
        ("glb", glb(asset={"version": "1.0"}), "version 1.0"),
        ("glb", glb(nodes=[{"mesh": 0, "skin": 0}]), "skeleton"),
        ("glb", glb(nodes=[{"mesh": 0, "children": [0]}]), "two parents"),
        ("glb", glb(nodes=[{"mesh": -1}]), "number -1 of its 1 meshes"),
        ("glb", glb(accessors=[CORNER | {"count": 5}]), "damaged"),
        ("glb", glb(accessors=[CORNER | {"count": 10**12}]), "The limit is 2,000,000"),
        ("ply", ply("ascii").replace(b"face 4", b"face 2000001"), "The limit is 2,000,000"),
        ("ply", ply("ascii").replace(b"face 4", b"face 3"), "more than its header lists"),
        ("ply", ply("ascii").replace(b"3 0 1 6", b"3 0 1 -1"), "none of its 7 vertices"),
        ("ply", ply("ascii").replace(b"element face", b"element range_grid"), "no faces"),
        ("obj", POINTS + "f 1 2 3\nf 4 5", "cut short"),
        ("obj", POINTS + "f 1//1 2//1 3//1\nf 4//1 5//1 6", "cut short"),
        ("obj", POINTS + "f 1 2 3\n" + "\0" * 20, "zero bytes"),
        ("obj", POINTS + "f 1 2 3\nsurf 0 1 0 1 1 2 3 4\n", "free-form"),
        ("stl", solid("a", "0 0 0,1 0 0"), "fewer than three"),
        ("stl", solid("a", SMALL).replace("vertex 1 0 0", "vertex 1,5 0 0"), "line 5"),
        ("stl", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_refusal_names_the_cause(read, suffix, data, message):
    with pytest.raises(ValueError, match=message):
        read(suffix, data)


WHOLE = [("stl", FILES["solid.stl"]), ("glb", glb()), ("ply", ply("binary_big_endian")), ("ply", ply("ascii")[:-1])]


@pytest.mark.parametrize(("suffix", "data"), WHOLE, ids=range(4))
def test_file_that_is_cut_anywhere_is_refused(read, suffix, data):
    for end in range(len(data) - 1, 0, -7):
        with pytest.raises(ValueError, match=r"cut short|damaged"):
            read(suffix, data[:end])


def test_text_stl_that_is_cut_in_its_last_solid_is_refused(read):
    first, last = solid("bus", SMALL), solid("wing", LARGE)
    for end in range(len("solid"), last.index("endsolid") + len("endsolid")):
        with pytest.raises(ValueError, match="cut short"):
            read("stl", first + last[:end])


@pytest.mark.parametrize(("suffix", "data"), [*WHOLE, ("obj", OBJ.encode())], ids=range(5))
def test_any_wrong_byte_gives_a_mesh_or_a_message(read, suffix, data):
    random, refused = np.random.default_rng(0), []
    for _ in range(60):
        changed = bytearray(data)
        changed[random.integers(len(data))] = random.integers(256)
        try:
            assert np.isfinite(read(suffix, bytes(changed))[0]).all()
        except ValueError as error:
            refused.append(str(error).split()[0])
    assert set(refused) <= {"is", "has", "needs"}


def test_only_gltf_has_a_unit_of_its_own(tmp_path):
    for name in ("a.GLB", "a.ply"):
        (tmp_path / name).touch()
    shape = {"kind": "mesh", "file": str(tmp_path / "a.GLB")}
    assert [lone(shape | keys).objects["it"].shape.unit for keys in ({}, {"unit": "mm"})] == [1, 0.001]
    with pytest.raises(RecipeError, match="unit"):
        lone(shape | {"file": str(tmp_path / "a.ply")})
