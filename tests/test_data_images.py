import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from edlib.data import Cells, Source, load_dataset, read_image, survey
from edlib.data.files import find_images
from edlib.errors import InputError

RGB = np.random.default_rng(0).integers(0, 256, (24, 20, 3), dtype=np.uint8)
GREY = RGB[..., 0].copy()
DEEP_RGB, DEEP = RGB.astype(np.uint16) * 16, GREY.astype(np.uint16) * 16
FLOAT = GREY.astype(np.float32) / 255
OPAQUE = np.full_like(GREY, 255)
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


def pages(*flagged):
    def write(path):
        with tifffile.TiffWriter(path) as writer:
            for pixels, is_thumbnail in flagged:
                writer.write(pixels, subfiletype=is_thumbnail, metadata=None)

    return write


FORMS = {
    "grey png": (pillow(GREY, "PNG"), GREY),
    "rgb png": (pillow(RGB, "PNG"), RGB),
    "rgba png": (pillow(np.dstack([RGB, OPAQUE]), "PNG"), RGB),
    "grey and alpha png": (pillow(np.dstack([GREY, OPAQUE]), "PNG"), GREY),
    "palette png": (pillow(GREY, "PNG", PALETTE), PALETTE[GREY]),
    "palette png with a clear colour": (
        pillow(GREY % 4, "PNG", PALETTE, transparency=2),
        PALETTE[GREY % 4] * (GREY % 4 != 2)[..., None],
    ),
    "palette png of greys": (pillow(GREY, "PNG", PALETTE[:, [0, 0, 0]]), PALETTE[GREY, 0]),
    "1-bit png": (pillow(GREY > 99, "PNG"), (GREY > 99) * np.uint8(255)),
    "16-bit png": (pillow(DEEP, "PNG"), DEEP),
    "16-bit rgb png": (opencv(DEEP_RGB[..., ::-1], ".png"), DEEP_RGB),
    "four stains in a 16-bit png": (
        opencv(np.dstack([DEEP_RGB[..., ::-1], DEEP]), ".png"),
        np.dstack([DEEP_RGB, DEEP]),
    ),
    "rgb bmp": (pillow(RGB, "BMP"), RGB),
    "palette bmp": (pillow(GREY, "BMP", PALETTE), PALETTE[GREY]),
    "grey tiff": (tiff(GREY), GREY),
    "rgba tiff": (tiff(np.dstack([RGB, OPAQUE])), RGB),
    "grey and alpha tiff": (pillow(np.dstack([GREY, OPAQUE]), "TIFF"), GREY),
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
    "1-bit inverted tiff": (tiff(GREY > 99, photometric="miniswhite"), (GREY <= 99) * np.uint8(255)),
    "12-bit tiff": (tiff(DEEP, bitspersample=12), DEEP),
    "12-bit inverted tiff": (tiff(4095 - DEEP, bitspersample=12, photometric="miniswhite"), DEEP),
    "float inverted tiff": (tiff(FLOAT, photometric="miniswhite"), 1 - FLOAT),
    "8-bit palette in a tiff": (tiff(GREY, photometric="palette", colormap=PALETTE.T.astype("u2")), PALETTE[GREY]),
    "16-bit palette tiff": (
        tiff(DEEP, photometric="palette", colormap=np.tile(~np.arange(2**16, dtype="u2"), (3, 1))),
        ~DEEP,
    ),
    "16-bit cmyk tiff": (tiff(np.dstack([~DEEP_RGB, 0 * DEEP]), photometric="separated"), DEEP_RGB),
    "imagej channels behind one page": (tiff(np.moveaxis(DEEP_RGB, 2, 0), imagej=True, truncate=True), DEEP_RGB),
    "one page of an imagej stack": (tiff(DEEP, description="ImageJ=1.54f\nimages=5\nslices=5\n", metadata=None), DEEP),
    "thumbnail first": (pages((RGB[::2, ::2], 1), (DEEP, 0)), DEEP),
    "unflagged thumbnail": (pages((DEEP, 0), (RGB[::4, ::4], 0)), DEEP),
    "stack of one": (tiff(DEEP[None]), DEEP),
    "tiff with a thumbnail": (pages((DEEP, 0), (GREY[::4, ::4], 1)), DEEP),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_its_pixels_whatever_its_name(form, tmp_path):
    write, expected = FORMS[form]
    path = tmp_path / "célula 細胞.JPG"
    try:
        write(path)
    except NotImplementedError:
        pytest.skip("the oldest supported imagecodecs cannot write packed pixels")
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
        tiff(np.stack([DEEP] * 3), imagej=True, metadata={"axes": "ZYX"}),
        tiff(np.stack([DEEP] * 3), imagej=True, truncate=True, metadata={"axes": "TYX"}),
        tiff(np.stack([[DEEP] * 2] * 3), imagej=True, metadata={"axes": "ZCYX"}),
        tiff(np.stack([[DEEP] * 2] * 3), ome=True, metadata={"axes": "TCYX"}),
        tiff(np.stack([DEEP] * 3), photometric="minisblack", volumetric=True, tile=(16, 16)),
        tiff(np.stack([DEEP] * 3), photometric="minisblack", truncate=True),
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
        survey.survey(Cells(Source((file,)) for file in [*tmp_path.iterdir(), tmp_path / "gone.png"]), keep=False)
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


def test_only_images_in_memory_have_a_byte_limit(texture_folder, monkeypatch):
    monkeypatch.setattr(survey, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="GiB of memory"):
        load_dataset(texture_folder)
    assert len(load_dataset(texture_folder, in_memory=False)) == 48
    with pytest.raises(InputError, match="the limit is 500,000"):
        survey.survey(Cells([Source((texture_folder / "unread.png",))] * 500_001), keep=False)


@pytest.mark.parametrize("seed", range(8))
def test_what_tifffile_writes_is_read_back(seed, tmp_path):
    rng = np.random.default_rng(seed)

    def any_of(*choices):
        return choices[rng.integers(len(choices))]

    for _ in range(50):
        layout = any_of("grey", "interleaved", "planar", "rgb", "planar rgb", "ome", "imagej", "axes")
        kinds = ("u1", "u2", "f4") if layout == "imagej" else ("u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8")
        dtype = np.dtype(any_of(*kinds, *(() if layout in ("ome", "imagej") else ("f2", "u8"))))
        channels = 1 if layout == "grey" else any_of(3, 4) if "rgb" in layout else int(rng.integers(2, 17))
        shape = (*rng.integers(5, 40, 2), channels)
        if dtype.kind == "f":
            pixels = rng.normal(0, 100, shape).astype(dtype)
        else:
            pixels = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        first, names = np.moveaxis(pixels, 2, 0), [f"stain {at}" for at in rng.permutation(channels)]
        stored, options = {
            "grey": (pixels[..., 0], {}),
            "interleaved": (pixels, {"planarconfig": "contig"}),
            "planar": (first, {"planarconfig": "separate"}),
            "rgb": (pixels, {"photometric": "rgb", "planarconfig": "contig"}),
            "planar rgb": (first, {"photometric": "rgb", "planarconfig": "separate"}),
            "ome": (first, {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": names}}}),
            "imagej": (first, {"imagej": True, "metadata": {"axes": "CYX", "Labels": names}}),
            "axes": (first, {"metadata": {"axes": "CYX"}}),
        }[layout]
        codec = any_of(None, "lzw", "zlib", "zstd", "lzma", "packbits")
        options = {"photometric": "minisblack", "compression": codec, "byteorder": any_of("<", ">")} | options
        options |= any_of({}, {"rowsperstrip": 3}, {"tile": (16, 16)})
        options["bigtiff"] = layout != "imagej" and any_of(False, True)
        options["predictor"] = codec in ("lzw", "zlib", "zstd") and dtype != "u8" and any_of(False, True)
        tifffile.imwrite(tmp_path / "a.tif", stored, **options)
        image, found = Cells([Source((tmp_path / "a.tif",))]).read(0)
        assert image.dtype == dtype and np.array_equal(image, pixels.squeeze()), options
        assert found == (tuple(names) if layout in ("ome", "imagej") else None)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_format_and_depth_is_turned_as_pillow_turns_a_photograph(orientation, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    pillow(GREY, "PNG", exif=exif)(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    tag = [(274, "H", 1, orientation, True)]
    for write in (
        pillow(GREY, "PNG", exif=exif),
        pillow(GREY.astype("u2"), "PNG", exif=exif),
        tiff(GREY, extratags=tag),
        tiff(GREY.astype("f4"), extratags=tag, compression="lzw"),
    ):
        write(tmp_path / "a")
        assert np.array_equal(read_image(tmp_path / "a"), expected)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_transparency_hides_pixels_and_a_fourth_stain_is_kept(dtype, white, tmp_path):
    colour, visible = (RGB / 255 * white).astype(dtype), GREY > 128
    sparse_and_dim = (GREY > 250) * (white / 255)
    for fourth, is_alpha in (
        (visible * white, True),
        (colour[::-1, :, 0], False),
        (sparse_and_dim, False),
        (0 * GREY, False),
    ):
        stored = np.dstack([colour, fourth.astype(dtype)])
        writers = [tiff(stored, photometric="rgb"), opencv(stored[..., [2, 1, 0, 3]], ".png")]
        for write in writers[: 1 if dtype == "f4" else 2]:
            write(tmp_path / "a")
            assert np.array_equal(read_image(tmp_path / "a"), colour * visible[..., None] if is_alpha else stored)
    tiff(np.dstack([colour, (visible * white).astype(dtype)]), photometric="rgb", extrasamples=[0])(tmp_path / "a")
    assert read_image(tmp_path / "a").shape[2] == 4


def test_lossy_colour_tiffs_come_back_as_rgb(tmp_path):
    flat = Image.new("RGB", (32, 16), (200, 100, 30))
    tiff(np.asarray(flat), compression="jpeg")(tmp_path / "jpeg.tif")
    flat.convert("YCbCr").save(tmp_path / "ycbcr.tif")
    for name in ("jpeg.tif", "ycbcr.tif"):
        assert np.allclose(read_image(tmp_path / name), (200, 100, 30), atol=3, rtol=0)


def test_a_file_of_an_ome_set_gives_only_its_own_channels(tmp_path):
    runs = "".join(
        f'<TiffData IFD="{1 - c}" FirstC="{c}" FirstT="{t}"><UUID FileName="t{t}.tif">urn:uuid:{t}</UUID></TiffData>'
        for t in range(2)
        for c in range(2)
    )
    xml = (
        '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:1"><Image><Pixels SizeC="2" '
        f'SizeT="2" SizeZ="1" DimensionOrder="XYCZT"><Channel Name="DNA"/><Channel Name="actin"/>{runs}'
        "</Pixels></Image></OME>"
    )
    tiff(np.stack([DEEP, ~DEEP]), description=xml, metadata=None)(tmp_path / "renamed.tif")
    image, names = Cells([Source((tmp_path / "renamed.tif",))]).read(0)
    assert names == ("DNA", "actin") and np.array_equal(image, np.dstack([~DEEP, DEEP]))


@pytest.mark.parametrize("options", [{"ome": True}, {"imagej": True}, {"ome": True, "compression": "zlib"}])
def test_a_cut_file_never_loses_channels_in_silence(options, tmp_path):
    tiff(np.stack([DEEP, ~DEEP]), metadata={"axes": "CYX"}, **options)(tmp_path / "a.tif")
    content = (tmp_path / "a.tif").read_bytes()
    for length in range(5, len(content), 23):
        (tmp_path / "a.tif").write_bytes(content[:length])
        try:
            assert np.array_equal(read_image(tmp_path / "a.tif"), np.dstack([DEEP, ~DEEP]))
        except InputError as error:
            assert "cut short" in str(error), length


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (tiff(np.stack([DEEP] * 17), ome=True, metadata={"axes": "CYX"}), "17 channels; the limit is 16"),
        (tiff(RGB, photometric="cielab"), r"cannot read \(colour space CIELAB"),
        (tiff(FLOAT.astype("c8")), "complex64 pixels"),
    ],
)
def test_a_sound_file_is_not_called_corrupt(write, message, tmp_path):
    write(tmp_path / "a.tif")
    with pytest.raises(InputError, match=message):
        read_image(tmp_path / "a.tif")


def test_decoders_are_quiet_for_edlib_alone(tmp_path, caplog, capfd):
    tiff(DEEP)(tmp_path / "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages.first.tags["ResolutionUnit"].overwrite(77)
    pillow(RGB, "JPEG")(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-2] + b"stray bytes" * 9 + b"\xff\xd9")
    assert np.array_equal(read_image(tmp_path / "a.tif"), DEEP) and read_image(tmp_path / "a.jpg").shape == RGB.shape
    assert not caplog.records and not capfd.readouterr().err
    tifffile.imread(tmp_path / "a.tif")
    assert caplog.records


@pytest.mark.parametrize("channels", [2, 5, 16])
def test_every_channel_shrinks_as_it_would_alone(channels, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 4096, (25, 20, channels), np.uint16)
    tiff(pixels, photometric="minisblack", planarconfig="contig")(tmp_path / "a.tif")
    alone = [cv2.resize(pixels[..., at], (8, 10), interpolation=cv2.INTER_AREA) for at in range(channels)]
    assert np.array_equal(read_image(tmp_path / "a.tif", scale=0.4), np.dstack(alone))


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
    code = "import sys, edlib.data; print({'pandas', 'pooch', 'scipy', 'sklearn', 'tifffile'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
