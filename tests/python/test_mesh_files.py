"""What `read_mesh` makes of each format. tests/programs/test_meshes.py has the plainest files, and broken ones."""

import base64
import json
import struct
import time

import numpy as np
import pytest

import anywarp as aw

SQUARE = np.float32([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
FACES = [[0, 1, 2], [0, 2, 3]]
CORNERS = SQUARE[FACES].tolist()


@pytest.fixture
def read(tmp_path):
    def run(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return aw.read_mesh(tmp_path / name)

    return run


@pytest.fixture
def corners(read):
    def run(name, content):
        vertices, triangles = read(name, content)
        return vertices[triangles].tolist()

    return run


def obj(vertices, faces):
    rows = [["v", *vertex] for vertex in vertices.tolist()] + [["f", *(i + 1 for i in face)] for face in faces]
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def ply(vertices, faces):
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices)}\nproperty double x\nproperty double y\n"
        f"property double z\nelement face {len(faces)}\nproperty list int int vertex_indices\nend_header\n"
    )
    lists = b"".join(np.int32([len(face), *face]).tobytes() for face in faces)
    return header.encode() + np.float64(vertices).tobytes() + lists


# Polygons

OUTLINES = {
    "ell": [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)],
    "dart": [(0, 0), (2, 1), (4, 0), (2, 4)],
    "comb": [(0, 0), (5, 0), (5, 3), (4, 3), (4, 1), (3, 1), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)],
    "spiral": [(0, 0), (5, 0), (5, 5), (0, 5), (0, 2), (3, 2), (3, 3), (1, 3), (1, 4), (4, 4), (4, 1), (0, 1)],
    "cut to a hole": [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)],
    "touching itself": [(0, 0), (1, 0), (1, 1), (2, 1), (2, 2), (1, 2), (1, 1), (0, 1)],
    "spike": [(0, 0), (2, 0), (2, 1), (4, 1), (2, 1), (2, 2), (1, 1), (0, 2)],
}


def area_vectors(a, b, c):
    return np.cross(b - a, c - a) / 2


def assert_covered(vertices, triangles, outlines):
    """Triangles that sum to a face's area and all turn its way cover it once."""
    assert len(triangles) == sum(len(outline) - 2 for outline in outlines)
    areas = area_vectors(*np.float64(vertices)[triangles].transpose(1, 0, 2))
    for outline, own in zip(outlines, np.split(areas, np.cumsum([len(outline) - 2 for outline in outlines]))):
        whole = area_vectors(outline[0], outline[1:-1], outline[2:]).sum(0)
        np.testing.assert_allclose(own.sum(0), whole, atol=1e-4 * np.linalg.norm(whole))
        assert np.linalg.norm(own, axis=1).sum() == pytest.approx(np.linalg.norm(whole), rel=1e-4)


@pytest.mark.parametrize("name", OUTLINES)
@pytest.mark.parametrize("write", [obj, ply])
def test_a_face_is_covered_in_any_plane_with_straight_and_repeated_corners(read, name, write):
    rng = np.random.default_rng(1)
    plain = np.pad(np.float64(OUTLINES[name]), [(0, 0), (0, 1)])
    halved = np.stack([plain, (plain + np.roll(plain, -1, 0)) / 2], 1).reshape(-1, 3)
    outlines = []
    for flat in plain, halved, np.repeat(halved, rng.integers(1, 3, len(halved)), 0):
        for start in range(len(flat)):
            for turn in np.eye(3)[rng.permutation(3)], np.linalg.qr(rng.normal(size=(3, 3)))[0]:
                outlines.append(np.roll(flat, start, 0)[:: rng.choice([1, -1])] @ turn)
    faces = np.split(np.arange(sum(map(len, outlines))), np.cumsum([len(outline) for outline in outlines[:-1]]))
    for shift in 0, np.array([500_000, 4_000_000, 300]):
        assert_covered(*read(f"a.{write.__name__}", write(np.vstack(outlines) + shift, faces)), outlines)


def test_a_long_outline_is_quick(read):
    angles = np.linspace(0, 2 * np.pi, 50_000, endpoint=False)
    radii = 1 + 0.3 * np.sin(7 * angles) + np.random.default_rng(2).uniform(0, 0.01, len(angles))
    outline = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 0 * angles])
    content, start = ply(outline, [range(len(outline))]), time.thread_time()
    mesh = read("a.ply", content)
    assert time.thread_time() - start < 2
    assert_covered(*mesh, [outline])


def test_a_face_with_no_inside_still_gives_its_count(read):
    crossed = np.random.default_rng(3).random((40, 3))
    for outline in crossed, SQUARE[[0, 2, 1, 3]], SQUARE[[0] * 5], np.vstack([crossed, [np.inf, np.nan, 0]]):
        assert len(read("a.ply", ply(outline, [range(len(outline))]))[1]) == len(outline) - 2


# OBJ, PLY and STL


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_a_vertex_or_a_face_goes_on_after_a_backslash(corners, line_end):
    text = (
        "# C:\\scans\\2024\\\nv 0 0 1 # D:\\7\\\nmtllib maps\\1\\\nv 1 \\\n0\\\n 1#near\no part 2 \\\nv 1 1 1\n"
        "vt 0 \\\n1\nf 1 2 \\\n\\\n-1\n#\\\nf 1 3 4#later 2\nv 0 1 1\n"
    )
    assert corners("a.obj", text.replace("\n", line_end)) == CORNERS


def test_ply_in_capitals_and_with_other_properties(corners):
    header, body = ply(SQUARE, FACES).split(b"end_header\n")
    for spelt in header.upper() + b"END_HEADER\n", header.title() + b"end_header\n":
        for line_end in b"\n", b" \r\n", b"\r":
            assert corners("a.ply", spelt.replace(b"\n", line_end) + body + bytes(9)) == CORNERS
    text = (
        "ply\nformat ascii 1.0\nobj_info end_header\nelement face 2\nproperty list uchar float texcoord\n"
        "property list uchar uint vertex_index\nelement vertex 4\nproperty float Z\nproperty float scalar_X\n"
        "property float X\nproperty float Y\nend_header\n2 .5 .5 3 0 1 2\n0 3 0 2 3\n"
    )
    assert corners("a.ply", text + "".join(f"{z} -1.#IND {x} {y}\n" for x, y, z in SQUARE)) == CORNERS


def stl(header=b"", count=2):
    facets = b"".join(bytes(12) + SQUARE[face].tobytes() + b"\x1f\x80" for face in FACES)
    return header.ljust(80) + struct.pack("<I", count) + facets


@pytest.mark.parametrize("count", [2, 0])
def test_binary_stl_with_any_header_and_padding(corners, count):
    for header in b"solid part", b"solid a\nendsolid a\n", b"\xef\xbb\xbfsolid", bytes(80):
        for padding in b"", b"\r\n", bytes(50), bytes(328), b" " * 100, b"\xff" * 512, b"\x1a" * 72:
            assert corners("a.stl", stl(header, count) + padding) == CORNERS


def test_binary_stl_with_other_bytes_in_its_header_or_after_its_triangles(corners):
    for trailer in b"endsolid part\n" * 9, np.random.default_rng(4).bytes(5000):
        assert corners("a.stl", stl(b"solid part") + trailer) == CORNERS
    assert corners("a.stl", stl("part".encode("utf-16"))) == CORNERS


def test_text_stl_with_zeros_in_its_name_and_several_solids(corners):
    vertices = ["".join(f"vertex {x} {y} {z}\n" for x, y, z in face) for face in CORNERS]
    solid = "solid part\0\0\0\nfacet normal 0 0 0\nouter loop\n{}endloop\nendfacet\nendsolid\n"
    assert corners("a.stl", "".join(map(solid.format, vertices))) == CORNERS


# glTF


def gltf(views, accessors, primitive=None, nodes=None, **more):
    """Each view is its bytes and its stride. Gives the document, and its one buffer."""
    data, described = b"", []
    for content, stride in views:
        place = {"buffer": 0, "byteOffset": len(data), "byteLength": len(content)}
        described.append(place | ({"byteStride": stride} if stride else {}))
        data += content + bytes(-len(content) % 4)
    return {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": nodes or [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}} | (primitive or {})]}],
        "accessors": accessors,
        "bufferViews": described,
        "buffers": [{"byteLength": len(data)}],
        **more,
    }, data


def glb(document, data):
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


POSITIONS = {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}
INDICES = {"bufferView": 1, "componentType": 5121, "count": 6, "type": "SCALAR"}
VIEWS = [(SQUARE.tobytes(), 0), (np.uint8(FACES).tobytes(), 0)]


def square(positions=None, views=VIEWS, **more):
    return gltf(views, [POSITIONS | (positions or {}), INDICES], {"indices": 1}, **more)


def sparse(count, first_view):
    indices = {"bufferView": first_view, "componentType": 5123, "byteOffset": 2}
    return {"sparse": {"count": count, "indices": indices, "values": {"bufferView": first_view + 1}}}


def test_interleaved_and_sparse_accessors(corners):
    rows = np.full((4, 8), 7, "f4")
    rows[:, 5:] = SQUARE
    assert corners("a.glb", glb(*square({"byteOffset": 20}, [(rows.tobytes(), 32), VIEWS[1]]))) == CORNERS

    rows[[1, 3]] = 9
    views = [(rows.tobytes(), 32), VIEWS[1], (np.uint16([9, 1, 3]).tobytes(), 0), (SQUARE[[1, 3]].tobytes(), 0)]
    assert corners("a.glb", glb(*square({"byteOffset": 20} | sparse(2, 2), views))) == CORNERS

    places = np.uint16([9, 0, 1, 2, 3]).tobytes(), np.uint16([9, 1, 2, 4, 5]).tobytes()
    views = [(content, 0) for content in (places[0], SQUARE.tobytes(), places[1], bytes([1, 2, 2, 3]))]
    accessors = [POSITIONS | sparse(4, 0), INDICES | sparse(4, 2)]
    for accessor in accessors:
        del accessor["bufferView"]
    assert corners("a.glb", glb(*gltf(views, accessors, {"indices": 1}))) == CORNERS


def test_quantised_positions(corners):
    for dtype, code in ("i1", 5120), ("u1", 5121), ("i2", 5122), ("u2", 5123):
        rows = np.pad(SQUARE, [(0, 0), (0, 1)]).astype(dtype)
        for scale in 1, np.iinfo(dtype).max:
            views = [((rows * scale).tobytes(), rows.strides[0]), VIEWS[1]]
            assert corners("a.glb", glb(*square({"componentType": code, "normalized": scale > 1}, views))) == CORNERS


def test_strips_and_fans_without_indices(corners):
    for mode, expected in (4, [[0, 1, 2]]), (5, [[0, 1, 2], [2, 1, 3]]), (6, FACES):
        assert corners("a.glb", glb(*gltf(VIEWS, [POSITIONS], {"mode": mode}))) == SQUARE[expected].tolist()


#: The square, as Draco's encoder writes it.
DRACO = base64.b64decode(
    "RFJBQ08CAgEBAAAABAIAAgAAAR//AREB/wAAAQAJAwAAAgEBAQADAwEwARADACiC"
    "mAAAAAAA/wcAAAAAAAAAAAAAAACAPwAAgD8L"
)


def compressed(data=DRACO):
    accessors = [{key: each[key] for key in ("componentType", "count", "type")} for each in (POSITIONS, INDICES)]
    extensions = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0}}}
    primitive = {"indices": 1, "extensions": extensions}
    return gltf([(data, 0)], accessors, primitive, extensionsUsed=[*extensions], extensionsRequired=[*extensions])


def test_draco(corners):
    assert sorted(map(sorted, corners("a.glb", glb(*compressed())))) == sorted(map(sorted, CORNERS))


def first_version():
    document, data = square()
    return {
        "asset": {"version": "1.0"},
        "scene": "all",
        "scenes": {"all": {"nodes": ["top"]}},
        "nodes": {"top": {"meshes": ["square"]}},
        "meshes": {"square": {"primitives": [{"attributes": {"POSITION": "p"}, "indices": "i", "mode": 4}]}},
        "accessors": {"p": POSITIONS | {"bufferView": "p", "byteStride": 12}, "i": INDICES | {"bufferView": "i"}},
        "bufferViews": {name: view | {"buffer": "b"} for name, view in zip("pi", document["bufferViews"])},
        "buffers": {"b": {"byteLength": len(data), "uri": "data:;base64," + base64.b64encode(data).decode()}},
    }


def test_the_first_version_of_gltf(corners):
    assert corners("a.gltf", json.dumps(first_version())) == CORNERS


def test_a_buffer_beside_the_file_and_a_texture_that_is_missing(corners, tmp_path):
    document, data = square(images=[{"uri": "absent.png"}])
    (tmp_path / "data").mkdir()
    (tmp_path / "data/é+1.bin").write_bytes(data + bytes(3))
    for uri in "data/é+1.bin", "data/%C3%A9%2B1.bin", "data\\é+1.bin":
        document["buffers"][0]["uri"] = uri
        assert corners("a.gltf", json.dumps(document)) == CORNERS


def test_nodes_place_a_mesh_on_the_earth_in_doubles(corners):
    place = [4_075_580.123, 931_854.456, 4_801_568.789]
    nodes = [
        {"matrix": [0, 0, 1, 0, 1, 0, 0, 0, 0, 1, 0, 0, *place, 1], "children": [1, 2]},
        {"mesh": 0, "translation": [0.001, 0, 0], "rotation": [0, 0, 0.7071, 0.7071], "scale": [2, 3, 1]},
        {"mesh": 0},
    ]
    x, y, z = np.float64(CORNERS).transpose(2, 0, 1)
    expected = np.vstack([np.stack([2 * x, z, 0.001 - 3 * y], -1), np.stack([y, z, x], -1)]) + place
    np.testing.assert_allclose(corners("a.glb", glb(*square(nodes=nodes))), expected, rtol=0, atol=1e-8)


TEXT_PLY = "ply\nformat ascii 1.0\nelement vertex 1\nproperty int x\nproperty int y\nproperty int z\nend_header\n1 2 3"
BAD_FILES = {
    "line 2: expected the rest of the line before": ("a.obj", "v 0 0 0 \\\nv 1 1 1\n"),
    "line 1: the file is cut short": ("a.obj", "f 1 2 3 \\\n"),
    "line 2: the index 0 is out of range": ("a.obj", "v 0 0 0\nf 1 1 0\n"),
    "got '1.#QNAN'": ("a.obj", "v 0 0 1.#QNAN\n"),
    "one property 'z'": ("a.ply", TEXT_PLY.replace("int z", "int height")),
    "more numbers than its header claims": ("a.ply", TEXT_PLY + "\n4 5 6\n"),
    "line 3: expected a plain space": ("a.ply", TEXT_PLY.replace("element ", "element\xa0")),
    "holds 2 triangles, but its header claims 1": ("a.stl", stl(count=1) + bytes(70)),
    "ends within a triangle": ("a.stl", stl(count=0)[:-9]),
    "run past the end": ("a.glb", glb(*square({"byteOffset": 4}))),
    "index 5 is out of range for its 2 bufferViews": ("a.glb", glb(*square({"bufferView": 5}))),
    "sparse accessor's index 770": ("a.glb", glb(*square(sparse(1, 2), [*VIEWS, (b"00\2\3", 0), VIEWS[0]]))),
    "form no tree": ("a.glb", glb(*square(nodes=[{"mesh": 0, "children": [0]}]))),
    "no valid glTF: type must be number": ("a.glb", glb(*square({"count": "four"}))),
    "a buffer is cut short": ("a.gltf", json.dumps(square()[0])),
    "Draco data is damaged": ("a.glb", glb(*compressed(DRACO[:30]))),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_the_cause(read, cause):
    with pytest.raises(OSError, match=cause):
        read(*BAD_FILES[cause])
