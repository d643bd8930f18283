import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from edlib.data import images
from edlib.data.images import find_images, read_image, read_images
from edlib.errors import InputError

RGB = np.random.default_rng(0).integers(0, 256, (24, 20, 3), dtype=np.uint8)
GREY = RGB[..., 0].copy()
DEEP_RGB, DEEP = RGB.astype(np.uint16) * 16, GREY.astype(np.uint16) * 16
FLOAT = GREY.astype(np.float32) / 255
PALETTE = np.random.default_rng(1).integers(0, 256, (256, 3), dtype=np.uint8)


def pillow(pixels, kind, palette=None, **options):
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette.tobytes())
    return lambda path: image.save(path, kind, **options)


def opencv(pixels, extension):
    return lambda path: path.write_bytes(cv2.imencode(extension, pixels)[1])


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def with_thumbnail(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(DEEP, metadata=None)
        writer.write(GREY[::4, ::4], subfiletype=1, metadata=None)


FORMS = {
    "grey png": (pillow(GREY, "PNG"), GREY),
    "rgb png": (pillow(RGB, "PNG"), RGB),
    "rgba png": (pillow(np.dstack([RGB, GREY]), "PNG"), RGB),
    "grey and alpha png": (pillow(RGB[..., :2], "PNG"), GREY),
    "palette png": (pillow(GREY, "PNG", PALETTE, transparency=bytes(range(256))), PALETTE[GREY]),
    "1-bit png": (pillow(GREY > 99, "PNG"), (GREY > 99) * np.uint8(255)),
    "16-bit png": (pillow(DEEP, "PNG"), DEEP),
    "16-bit rgb png": (opencv(DEEP_RGB[..., ::-1], ".png"), DEEP_RGB),
    "16-bit rgba png": (opencv(np.dstack([DEEP_RGB[..., ::-1], DEEP]), ".png"), DEEP_RGB),
    "rgb bmp": (pillow(RGB, "BMP"), RGB),
    "palette bmp": (pillow(GREY, "BMP", PALETTE), PALETTE[GREY]),
    "grey tiff": (tiff(GREY), GREY),
    "rgba tiff": (tiff(np.dstack([RGB, GREY])), RGB),
    "grey and alpha tiff": (pillow(RGB[..., :2], "TIFF"), GREY),
    "planar tiff": (tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"), RGB),
    "lzw tiff": (pillow(RGB, "TIFF", compression="tiff_lzw"), RGB),
    "palette tiff": (pillow(GREY, "TIFF", PALETTE), PALETTE[GREY]),
    "inverted tiff": (tiff(~GREY, photometric="miniswhite"), GREY),
    "16-bit tiff": (tiff(DEEP, compression="zlib", predictor=True), DEEP),
    "16-bit imagej tiff": (tiff(DEEP, imagej=True, byteorder=">"), DEEP),
    "16-bit ome tiff": (tiff(DEEP, ome=True, bigtiff=True), DEEP),
    "16-bit rgb tiff": (tiff(DEEP_RGB), DEEP_RGB),
    "16-bit planar tiff": (tiff(np.moveaxis(DEEP_RGB, 2, 0), photometric="rgb", planarconfig=2), DEEP_RGB),
    "16-bit lzw tiff": (pillow(DEEP, "TIFF", compression="tiff_lzw"), DEEP),
    "16-bit rgb lzw tiff": (opencv(DEEP_RGB[..., ::-1], ".tif"), DEEP_RGB),
    "signed tiff": (tiff(DEEP.astype(np.int16)), DEEP.astype(np.int16)),
    "float tiff": (tiff(FLOAT), FLOAT),
    "float lzw tiff": (pillow(FLOAT, "TIFF", compression="tiff_lzw"), FLOAT),
    "stack of one": (tiff(DEEP[None]), DEEP),
    "tiff with a thumbnail": (with_thumbnail, DEEP),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_its_pixels_whatever_its_name(form, tmp_path):
    write, expected = FORMS[form]
    path = tmp_path / "célula 細胞.JPG"
    write(path)
    image = read_image(path)
    assert image.dtype == expected.dtype
    assert np.array_equal(image, expected)
    half = read_image(path, scale=0.5)
    assert (half.dtype, half.shape[:2]) == (expected.dtype, (12, 10))


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_is_read_upright(mode, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (30, 20), (200, 100, 0)).convert(mode).save(tmp_path / "a.png", "JPEG", exif=exif)
    image = read_image(tmp_path / "a.png")
    assert image.shape[:2] == (30, 20)
    assert np.allclose(image, 119 if mode == "L" else (200, 100, 0), atol=2, rtol=0)


@pytest.mark.parametrize(
    "write",
    [
        tiff(np.stack([GREY] * 3), photometric="minisblack"),
        tiff(np.stack([DEEP] * 3), imagej=True),
        tiff(np.stack([DEEP] * 3), imagej=True, truncate=True),
        tiff(DEEP_RGB, photometric="minisblack", planarconfig="contig"),
        pillow(GREY, "TIFF", save_all=True, append_images=[Image.fromarray(RGB)] * 2),
        pillow(GREY, "PNG", save_all=True, append_images=[Image.fromarray(~GREY), Image.fromarray(GREY)]),
    ],
)
def test_a_stack_is_refused_by_name(write, tmp_path):
    write(tmp_path / "z.tif")
    with pytest.raises(InputError, match=r"z\.tif: is a stack of 3 planes"):
        read_image(tmp_path / "z.tif")


def test_one_error_names_every_bad_file(tmp_path):
    pillow(RGB, "PNG")(tmp_path / "good.png")
    large = np.tile(RGB, (8, 8, 1))
    for kind in ("PNG", "JPEG", "BMP", "TIFF"):
        path = tmp_path / f"cut.{kind}"
        pillow(large, kind)(path)
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.png").write_text("not an image")
    tiff(FLOAT * np.nan)(tmp_path / "nan.tif")
    with pytest.raises(InputError, match="8 files cannot be used") as error:
        read_images([*tmp_path.iterdir(), tmp_path / "gone.png"])
    for text in ("cut.PNG", "cut.JPEG", "cut.BMP", "cut.TIFF", "text.png", "gone.png", "nan.tif: has NaN"):
        assert text in str(error.value)
    assert "empty.png: is an empty file" in str(error.value) and "good.png" not in str(error.value)


@pytest.mark.parametrize("side", [8_000, 10_000, 30_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header(side, tmp_path):
    path = tmp_path / "slide.bmp"
    pillow(RGB, "BMP")(path)
    content = path.read_bytes()
    path.write_bytes(content[:18] + side.to_bytes(4, "little") * 2 + content[26:])
    with pytest.raises(InputError, match=r"slide\.bmp.*50,000,000 pixels"):
        read_image(path)


def test_too_much_data_is_refused_before_decoding(tmp_path, monkeypatch):
    path = tmp_path / "a.png"
    pillow(np.zeros((2000, 2000, 3), np.uint8), "PNG")(path)
    monkeypatch.setattr(images, "_decode", pytest.fail)
    with pytest.raises(InputError, match=r"need 4\.5 GiB"):
        read_images([path] * 400)
    with pytest.raises(InputError, match="the limit is 20,000"):
        read_images([path] * 20_001)


def test_find_images(tmp_path):
    for name in ("b.PNG", "b-d.bmp", "well-d.png", "a/c.tif", "a/c_mask.tif", "Thumbs.db", "x.dat"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    files, left_out = find_images([tmp_path, tmp_path / "b.PNG"])
    assert files == [tmp_path / name for name in ("a/c.tif", "b.PNG", "well-d.png")]
    assert len(left_out) == 5
    # As a shell gives them for folder/*
    files, left_out = find_images([tmp_path / name for name in ("b.PNG", "b-d.bmp", "x.dat")])
    assert [file.name for file in files] == ["b.PNG", "x.dat"]
    assert left_out == [((tmp_path / "b-d.bmp").as_posix(), "mask")]
    with pytest.raises(InputError, match="nowhere: no such file"):
        find_images([tmp_path / "nowhere"])


def test_the_reader_imports_nothing_slow():
    code = "import sys, edlib.data.images; print({'pandas', 'pooch', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
