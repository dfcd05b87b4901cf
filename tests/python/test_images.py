"""Photographs as cameras and programs save them. The files are put together here, byte by byte."""

import itertools
import struct
import zlib

import numpy as np
import pytest

from anywarp import stereo

PICTURE = np.random.default_rng(7).integers(0, 256, (21, 37, 3), "u1")


def directory(tags, order="<", start=8):
    """A TIFF directory that lies at `start`. Every value is a list of 32-bit numbers."""
    entries, rest = b"", b""
    for tag, values in sorted(tags.items()):
        packed = struct.pack(f"{order}{len(values)}I", *values)
        if len(values) > 1:
            packed, rest = struct.pack(order + "I", start + 6 + 12 * len(tags) + len(rest)), rest + packed
        entries += struct.pack(order + "HHI", tag, 4, len(values)) + packed
    return struct.pack(order + "H", len(tags)) + entries + bytes(4) + rest


def tiff(samples, bits=16, order="<", tiled=False, planar=False, deflated=False, more=()):
    height, width, channels = samples.shape
    if tiled:
        samples = np.pad(samples, [(0, -height % 16), (0, -width % 16), (0, 0)])
    rows, columns = (16, 16) if tiled else (8, width)
    blocks = []
    for plane in np.split(samples, channels if planar else 1, 2):
        for top, left in itertools.product(range(0, height, rows), range(0, width, columns)):
            block = plane[top : top + rows, left : left + columns]
            if bits != 16:
                digits = block[..., None] >> np.arange(bits)[::-1] & 1
                block = np.packbits(digits.reshape(len(block), -1), 1)
            data = block.astype(order + "u2" if bits == 16 else "u1").tobytes()
            blocks.append(zlib.compress(data) if deflated else data)
    sizes = list(map(len, blocks))
    *offsets, end = itertools.accumulate(sizes, initial=8)
    tags = {256: [width], 257: [height], 258: [bits] * channels, 259: [8 if deflated else 1], 277: [channels]}
    tags |= {262: [2 if channels > 2 else 1], 284: [1 + planar]}
    tags |= {322: [16], 323: [16], 324: offsets, 325: sizes} if tiled else {273: offsets, 278: [8], 279: sizes}
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, end)
    return header + b"".join(blocks) + directory(tags | dict(more), order, end)


def png(samples, bits=16, before=(), after=()):
    height, width, channels = samples.shape
    rows = b"".join(b"\0" + row.astype(f">u{bits // 8}").tobytes() for row in samples)
    header = struct.pack(">IIBB3x", width, height, bits, [0, 4, 2, 6][channels - 1])
    chunks = [b"IHDR" + header, *before, b"IDAT" + zlib.compress(rows), *after, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def netpbm(samples):
    height, width, channels = samples.shape
    return f"P{5 if channels == 1 else 6} {width} {height} 65535\n".encode() + samples.astype(">u2").tobytes()


def deepened(picture, bits):
    return np.rint(picture * ((2**bits - 1) / 255)).astype(int)


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        (tmp_path / "image").write_bytes(content)
        return stereo.read_image(tmp_path / "image", **options)

    return run


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_every_layout_of_tiff(read, bits):
    for channels, order, *layout in itertools.product([1, 3], "<>", *[[False, True]] * 3):
        picture = PICTURE[..., :channels]
        assert (read(tiff(deepened(picture, bits), bits, order, *layout)) == picture).all(), (channels, order, layout)


def test_other_colours_of_tiff(read):
    grey = PICTURE[..., :1]
    assert (read(tiff(grey, 8, more={262: [0]})) == 255 - grey).all()
    palette = np.random.default_rng(8).integers(0, 256, (3, 256))
    for orientation, turn in [(1, 0), (6, -1), (3, 2)]:
        content = tiff(grey, 8, more={262: [3], 320: palette.ravel() * 257, 274: [orientation]})
        assert (read(content) == np.rot90(palette.T[grey[..., 0]], turn)).all()


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("save", [tiff, png, netpbm])
def test_fewer_bits_in_a_16_bit_file(read, save, bits):
    for picture in [PICTURE, PICTURE[..., :1]]:
        assert (read(save(deepened(picture, bits))) == picture).all()
    assert abs(read(save(deepened(PICTURE, 10)), bits=12) - PICTURE / 4).max() < 1


@pytest.mark.parametrize("opaque", [1023, 65535])
def test_what_is_transparent_is_black(read, opaque):
    shown = PICTURE[..., :1] > 99
    samples = np.dstack([deepened(PICTURE, 10), shown * opaque])
    for content in [png(samples, before=[b"gAMA" + struct.pack(">I", 45455)]), tiff(samples, more={338: [2]})]:
        assert (read(content) == PICTURE * shown).all()


def test_images_of_one_set_are_scaled_alike(tmp_path):
    paths = [tmp_path / "a.png", tmp_path / "b.tif"]
    paths[0].write_bytes(png(deepened(PICTURE // 5, 12)))
    paths[1].write_bytes(tiff(deepened(PICTURE, 12), more={274: [3]}))
    assert stereo.read_image(paths[0]).max() > 200
    assert np.array_equal(stereo.read_images(paths), [PICTURE // 5, PICTURE[::-1, ::-1]])
    (tmp_path / "set_par.txt").write_text(
        "2\n" + "".join(f"{path.name} 40 0 18 0 40 10 0 0 1 1 0 0 0 1 0 0 0 1 0 0 0\n" for path in paths)
    )
    assert np.array_equal([photo.image for photo in stereo.read_scene(tmp_path)[0]], [PICTURE // 5, PICTURE])


@pytest.mark.parametrize("orientation", range(1, 10))
def test_orientations(read, orientation):
    mirrored = PICTURE[:, ::-1]
    turns = [(PICTURE, 0), (mirrored, 0), (PICTURE, 2), (mirrored, 2), (mirrored, 1), (PICTURE, 3), (mirrored, 3)]
    upright = np.rot90(*[*turns, (PICTURE, 1), (PICTURE, 0)][orientation - 1])
    exif = b"eXIfMM\0*\0\0\0\x08" + struct.pack(">HHHIH6x", 1, 274, 3, 1, orientation)
    files = [png(PICTURE, 8, before=[exif]), png(deepened(PICTURE, 12), after=[exif])]
    for content in [*files, tiff(PICTURE, 8, more={274: [orientation]})]:
        assert np.array_equal(read(content), upright) and np.array_equal(read(content, upright=False), PICTURE)


def test_bad_files_are_named_with_the_cause(read):
    deep = deepened(PICTURE, 12)
    for content, cause in [
        (tiff(deep)[:-200], "TIFF"),
        (tiff(deep, more={279: [1776] * 3, 273: [8, 1784, 10**6]}), "TIFF"),
        (tiff(deep, more={259: [8]}), "TIFF"),
        (tiff(deep, more={339: [3] * 3}), "floats"),
        (tiff(deep, more={254: [1]}), "preview"),
        (tiff(deep, more={256: [20000]}), "pixels a side"),
        (png(deep)[:-200], "cut short"),
        (netpbm(deep)[:-1], "cut short"),
    ]:
        with pytest.raises(OSError, match=f"image: .*{cause}"):
            read(content)
    with pytest.raises(ValueError, match="8 to 16 bits"):
        read(png(deep), bits=17)
