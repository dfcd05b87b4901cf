"""`anywarp cast` and `render`, and the mesh files that they read."""

import base64
import json
import struct

import numpy as np
import pytest
from PIL import Image

# A unit square at z = 1, as two triangles.
VERTICES = np.float32([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
FACES = [[0, 1, 2], [0, 2, 3]]
RAYS = [[0.7, 0.2, 0, 0, 0, 2], [0.2, 0.7, 4, 0, 0, -1], [2, 2, 0, 0, 0, 1]]
DISTANCES = [0.5, 3, np.inf]


def obj(faces=FACES, vertices=VERTICES):
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + ["f " + " ".join(str(i + 1) for i in face) for face in faces]
    return "\n".join([*lines, ""]).encode()


def ply(form, faces=FACES, vertices=VERTICES):
    header = (
        f"ply\nformat {form} 1.0\nelement vertex {len(vertices)}\nproperty float x\nproperty float y\n"
        f"property float z\nelement face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()
    if form == "ascii":
        rows = [*vertices.tolist(), *([len(face), *face] for face in faces)]
        return header + "".join(" ".join(map(str, row)) + "\n" for row in rows).encode()
    order = ">" if "big" in form else "<"
    lists = b"".join(struct.pack(f"{order}B{len(face)}i", len(face), *face) for face in faces)
    return header + vertices.astype(order + "f4").tobytes() + lists


def binary_stl():
    facets = b"".join(bytes(12) + VERTICES[face].tobytes() + bytes(2) for face in FACES)
    return b"solid, as some programs start even a binary file".ljust(80) + struct.pack("<I", 2) + facets


def text_stl():
    corners = ["".join(f"    vertex {x} {y} {z}\n" for x, y, z in VERTICES[face]) for face in FACES]
    facets = "".join(f"facet normal 0 0 1\n  outer loop\n{each}  endloop\nendfacet\n" for each in corners)
    return f"solid square\n{facets}endsolid square\n".encode()


def gltf(faces=FACES):
    """The square at half its size and z = 0.25, which two nodes put back."""
    data = (VERTICES * np.float32([0.5, 0.5, 0.25])).tobytes() + np.uint32(faces).tobytes()
    uri = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"scale": [2, 2, 2], "children": [1]}, {"translation": [0, 0, 0.25], "mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 0, "byteOffset": 48, "componentType": 5125, "count": 3 * len(faces), "type": "SCALAR"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"uri": uri, "byteLength": len(data)}],
    }
    return json.dumps(document, indent=1).encode()


TEXTS = {"a.obj": obj(), "a.ply": ply("ascii"), "a.stl": text_stl(), "a.gltf": gltf()}
BINARIES = {"le.ply": ply("binary_little_endian"), "be.PLY": ply("binary_big_endian"), "b.stl": binary_stl()}


@pytest.fixture
def cast(anywarp, tmp_path):
    def run(name, content, *flags, rays=RAYS):
        (tmp_path / name).write_bytes(content)
        np.save(tmp_path / "rays.npy", np.array(rays))
        return anywarp("cast", name, "--rays", "rays.npy", "-o", "hits.npy", "--triangles", "which.npy", *flags)

    return run


@pytest.fixture
def hits(cast, tmp_path):
    def run(*arguments, **options):
        result = cast(*arguments, **options)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        distances, triangles = np.load(tmp_path / "hits.npy"), np.load(tmp_path / "which.npy")
        assert (distances.dtype, triangles.dtype) == (np.float32, np.int32)
        return pytest.approx(distances), triangles.tolist()

    return run


@pytest.mark.parametrize("name", [*TEXTS, *BINARIES])
def test_each_format(hits, name):
    assert hits(name, {**TEXTS, **BINARIES}[name]) == (DISTANCES, [0, 1, -1])


def test_each_device_and_preset(hits, devices):
    for device, preset in zip(devices, ["fast-build", "fast-queries"] * len(devices)):
        assert hits("a.obj", obj(), "--device", device["id"], "--preset", preset) == (DISTANCES, [0, 1, -1])


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_editors_save_it(hits, cast, name):
    text = TEXTS[name]
    for saved in [b"\xef\xbb\xbf" + text, text.replace(b"\n", b"\r\n"), text.replace(b"\n", b"\r"), text.rstrip(),
                  text.replace(b"\n", b" \t\n\n"), text.replace(b"\nv", b"\n  v").replace(b"\nf ", b"\n\tf ")]:
        assert hits(name, saved) == (DISTANCES, [0, 1, -1]), saved
    assert "UTF-16" in cast(name, text.decode().encode("utf-16")).stderr


FACE_HEADER = b"element face 2\nproperty list uchar int vertex_indices\n"
PLY_START = ply("ascii").split(b"3 0 1 2")[0]


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.ply", PLY_START.replace(FACE_HEADER, b"element camera 1\nproperty float a\n" + FACE_HEADER)
         + b"3\n3 0 1 2\n3 0 2 3\n"),
        ("a.ply", ply("ascii").replace(b"property float y", b"comment here\nproperty float y")),
        ("a.ply", PLY_START + b"3 0\n1 2 3 0 2 3"),
        ("a.ply", PLY_START.replace(b"face 2", b"tristrips 1") + b"4 1 2 0 3\n"),
        ("a.obj", obj().replace(b" 0.0", b" .0").replace(b" 1.0", b" +1.")),
        ("a.obj", obj().replace(b"1.0\n", b"1.0 0.5 0.5 0.5 1\n").replace(b"3\n", b"3 # one\n")),
        ("a.obj", obj().replace(b"f 1 3", b"f 1/9/9 \\\n 3//7")),
        ("a.stl", text_stl().upper() + b"\x1a"),
        ("a.stl", text_stl().replace(b"normal 0 0 1", b"normal -nan(ind) -1.#IND00 1")),
    ],
    ids=range(9),
)
def test_what_other_programs_write(hits, name, content):
    assert hits(name, content) == (DISTANCES, [0, 1, -1])


def test_a_gltf_buffer_with_a_space_in_its_name(hits, tmp_path):
    document = json.loads(gltf())
    (tmp_path / "my part.bin").write_bytes(base64.b64decode(document["buffers"][0]["uri"].split(",")[1]))
    document["buffers"][0]["uri"] = "my%20part.bin"
    assert hits("a.gltf", json.dumps(document).encode()) == (DISTANCES, [0, 1, -1])


def test_the_mesh_is_never_overwritten(anywarp, tmp_path):
    (tmp_path / "a.obj").write_bytes(obj())
    assert "it writes PNG" in anywarp("render", "a.obj", "-o", "a.obj").stderr
    assert "replace the mesh" in anywarp("cast", "a.obj", "--rays", "rays.npy", "-o", "./a.obj").stderr
    assert (tmp_path / "a.obj").read_bytes() == obj()


def test_binary_data_that_starts_with_a_line_feed(hits):
    vertices = VERTICES.copy()
    vertices.view(np.uint32)[0, 0] = 10
    assert hits("a.ply", ply("binary_little_endian", vertices=vertices)) == (DISTANCES, [0, 1, -1])


def test_polygons_are_split_and_points_and_lines_passed_over(hits):
    for name, content in [("a.obj", obj([[0, 1, 2, 3]]) + b"p 1\nl 1 2 3\n"),
                          ("a.ply", ply("ascii", [[0], [0, 1], [0, 1, 2, 3]]))]:
        distances, triangles = hits(name, content)
        assert distances == DISTANCES and sorted(triangles) == [-1, 0, 1]


def test_triangles_keep_the_order_of_the_file(hits):
    parts = b"g a\nusemtl x\nf 1 2 4\ng b\nusemtl y\nf 1 2 3\ng a\nusemtl x\nf 1 3 4\n"
    rays = [[0.9, 0.5, 0, 0, 0, 1], [0.5, 0.9, 0, 0, 0, 1]]
    assert hits("a.obj", obj([]) + parts, rays=rays)[1] == [1, 2]
    assert hits("a.obj", obj([]) + parts.replace(b"g ", b"o "), rays=rays)[1] == [1, 2]


@pytest.mark.parametrize("name", ["a.ply", "a.stl", *BINARIES])
def test_a_file_that_is_cut_short(cast, tmp_path, name):
    whole = {**TEXTS, **BINARIES}[name]
    for length in [*range(20, len(whole) - 17, 23), len(whole) - (17 if name == "a.stl" else 3)]:
        result = cast(name, whole[:length])
        assert result.returncode == 1 and result.stderr.startswith(f"anywarp: {name}: the file is cut short"), length
    assert not (tmp_path / "hits.npy").exists()


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.obj", obj([[0, 1, 2], [0, 1, 4]]), "out of range"),
        ("a.obj", obj([[0, 1, -7]]), "out of range"),
        ("a.ply", ply("ascii", [[0, 1, 2, 4]]), "out of range"),
        ("a.ply", ply("binary_little_endian", [[0, 1, -1]]), "out of range"),
        ("a.gltf", gltf([[0, 1, 2], [0, 1, 4]]), "out of range"),
        ("a.obj", obj([]), "no triangles"),
        ("a.obj", obj([]) + b"l 1 2\n", "no triangles"),
        ("a.obj", b"# A comment, and no more.\n", "no triangles"),
        ("a.obj", b"v 0 0 0\n", "no triangles"),
        ("a.obj", b"", "no triangles"),
        ("a.ply", ply("ascii", []), "no triangles"),
        ("a.stl", bytes(84), "no triangles"),
        ("a.stl", b"solid nothing\nendsolid nothing\n", "no triangles"),
        ("a.ply", ply("ascii").replace(b"face 2", b"face 4000000000"), "cut short"),
        ("a.fbx", obj(), ".obj, .ply"),
        ("a.obj", obj()[:-3], "line 6: the file is cut short"),
        ("a.obj", obj().replace(b"1.0", b"1,0"), "line 1: expected a number"),
        ("a.gltf", gltf()[:-9], "cut short"),
        ("a.gltf", b'{"extensionsRequired": ["EXT_meshopt_compression"],' + gltf()[1:], "EXT_meshopt_compression"),
    ],
    ids=range(19),
)
def test_bad_meshes_are_named_with_the_cause(cast, name, content, cause):
    result = cast(name, content)
    assert result.returncode == 1
    assert result.stderr.startswith(f"anywarp: {name}: ") and cause in result.stderr and result.stderr.count("\n") == 1


EARTH = np.array([-2_694_044.411, -4_266_368.805, 3_888_310.602])


def test_rays_in_earth_centred_coordinates(hits):
    rays = np.array(RAYS) / 10 + [*EARTH, 0, 0, 0]
    assert hits("a.obj", obj(vertices=np.float64(VERTICES) / 10 + EARTH), rays=rays) == (DISTANCES, [0, 1, -1])


def test_shapes_of_rays(hits, cast):
    assert hits("a.obj", obj(), rays=np.empty((0, 6)))[1] == []
    assert hits("a.obj", obj(), rays=[RAYS, RAYS])[1] == [[0, 1, -1]] * 2
    assert "rays.npy: expected rows of 6" in cast("a.obj", obj(), rays=np.zeros((6, 3))).stderr
    assert "no ray-tracing pipeline" in cast("a.obj", obj(), "--ray-tracing").stderr


@pytest.fixture
def render(anywarp, tmp_path):
    def run(content, *flags):
        (tmp_path / "mesh.obj").write_bytes(content)
        result = anywarp("render", "mesh.obj", "-o", "out.png", "--size", "80x60", *flags)
        assert result.returncode == 0 and "rendering 100%" in result.stderr, result.stderr
        return np.asarray(Image.open(tmp_path / "out.png")).astype(int)

    return run


@pytest.mark.parametrize("scale, shift", [(1, 0), (1e-9, 0), (1e9, 0), (1, 1000)])
def test_a_mesh_is_framed_at_any_scale(render, scale, shift):
    picture = render(obj(vertices=VERTICES * scale + shift), "--mode", "normals")
    covered = (picture == [128, 128, 255]).all(axis=2)
    assert picture.shape == (60, 80, 3) and covered.mean() > 0.25
    assert not (covered[[0, -1]].any() or covered[:, [0, -1]].any())


def test_the_view_is_upright_and_not_mirrored(render):
    view = ["--eye", "0", "0", "3", "--target", "0", "0", "0", "--fov", "90"]
    rows, columns = np.nonzero(render(obj(), "--mode", "depth", *view)[..., 0])
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (15, 29, 40, 54)
    assert render(obj(), "--mode", "cost", *view).shape == (60, 80, 3)


@pytest.mark.parametrize("mode", ["ao", "cost"])
def test_a_mesh_far_from_zero_looks_the_same_and_costs_the_same(render, mode):
    x, y = np.mgrid[:9, :9].reshape(2, -1) / 80
    ground = np.column_stack([x, y, np.random.default_rng(1).random(81) / 50])
    faces = [[i, i + 9, i + 10, i + 1] for i in range(71) if i % 9 != 8]
    pictures = []
    for place in np.zeros(3), EARTH:
        view = ["--eye", *map(str, place + [0.03, 0.02, 0.15]), "--target", *map(str, place + [0.05, 0.05, 0])]
        pictures.append(render(obj(faces, ground + place), "--mode", mode, "--samples", "4", *view))
    assert pictures[0].std() > 20 and abs(pictures[0] - pictures[1]).mean() < 2


def test_occlusion_darkens_a_corner(render):
    floor_and_wall = obj([[0, 1, 2, 3], [0, 1, 5, 4]], [*VERTICES, [0, 0, 2], [1, 0, 2]])
    picture = render(floor_and_wall, "--eye", "0.5", "0.5", "2.4", "--target", "0.5", "0.5", "1")
    column = picture[:, 35:45].mean(axis=(1, 2))
    assert column[-3] < 0.8 * column[5]


@pytest.mark.parametrize(
    "flags, cause",
    [(["--size", "0x5"], "WIDTHxHEIGHT"), (["--size", "99999x5"], "16384"), (["--up", "0", "0", "0"], "--up"),
     (["--eye", "0.5", "9", "1"], "along --up"), (["--eye", "0.5", "0.5", "1"], "at the target"),
     (["--eye", "nan", "0", "0"], "finite"), (["-o", "absent/out.png"], "absent/out.png")],
)
def test_bad_views(anywarp, tmp_path, flags, cause):
    (tmp_path / "mesh.obj").write_bytes(obj())
    result = anywarp("render", "mesh.obj", *flags, *([] if "-o" in flags else ["-o", "out.png"]))
    assert result.returncode != 0 and cause in result.stderr and "rendering" not in result.stderr
