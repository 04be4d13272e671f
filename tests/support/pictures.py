"""Plain pictures of words, made without the product's own synthesis."""

from io import BytesIO

import cv2
import numpy as np
import pillow_heif
import shapely
from PIL import Image, ImageCms, ImageDraw, ImageFont, ImageOps

pillow_heif.register_heif_opener()
# What a camera stores under each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
SCRIPT_FONTS = {
    **dict.fromkeys(("Latin", "Cyrillic", "Greek"), "NotoSans-Bold.ttf"),
    "Hebrew": "NotoSansHebrew-Bold.ttf",
    "Thai": "NotoSansThai-Bold.ttf",
    "Arabic": "NotoSansArabic-Bold.ttf",
    "Bangla": "NotoSansBengali-Bold.ttf",
    "Hindi": "NotoSansDevanagari-Bold.ttf",
    **dict.fromkeys(("Chinese", "Japanese", "Korean"), "wqy-microhei.ttc"),
}
VARIANT_WORDS = {"FRESH": (12, 12), "Bread": (70, 52)}  # off centre, so that a wrong turn shows


def sign(text, size=(320, 128), ink="black", ground="white", mode="RGB", height=36):
    picture = Image.new(mode, size, ground)
    centre, font = (size[0] / 2, size[1] / 2), ImageFont.load_default(height)
    ImageDraw.Draw(picture).multiline_text(
        centre, text, ink, font, anchor="mm", align="center", stroke_width=1
    )
    return picture


def arch(word, radius=110):
    picture = Image.new("RGB", (320, 224), "navy")
    for index, letter in enumerate(word):
        layer = Image.new("L", picture.size)
        ImageDraw.Draw(layer).text(
            (160, 170 - radius), letter, 255, ImageFont.load_default(40), "mm", stroke_width=1
        )
        degrees = 16 * ((len(word) - 1) / 2 - index)
        picture.paste(
            "white", mask=layer.rotate(degrees, Image.Resampling.BICUBIC, center=(160, 170))
        )
    return picture


def box(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def words(result):
    return [instance.text for instance in result.instances]


def write(picture, text, corner, height, ink="black"):
    """Returns the box around the ink."""
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(height)
    pen.text(corner, text, ink, font, stroke_width=height // 24)
    return box(*pen.textbbox(corner, text, font, stroke_width=height // 24))


def saved(picture, kind, **options):
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def oriented(picture, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = picture.transpose(STORED[orientation]) if orientation in STORED else picture
    return saved(stored, kind, exif=exif.tobytes())


def _two_words(mode="RGB", ground="white", inks=("black", "black")):
    picture, pairs = (
        Image.new(mode, (176, 96), ground),
        zip(VARIANT_WORDS.items(), inks, strict=True),
    )
    return picture, [(text, write(picture, text, at, 26, ink)) for (text, at), ink in pairs]


def variants():
    """One photo as people really save it, by file name. `assert_is_variant` checks a record."""
    clean = _two_words()[0]
    deep = np.asarray(clean, np.uint16) * 257
    preview, profile = clean.reduce(4), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    with_preview = {"save_all": True, "append_images": [preview]}

    def clear(*inks):
        return _two_words("RGBA", (0, 0, 0, 0), inks)[0]

    kinds = ("png", "heif", "avif", "webp", "tiff", "bmp", "gif")
    return {
        **{f"plain.{kind}": saved(clean, kind) for kind in kinds},
        **{f"exif {turn}.jpg": oriented(clean, "jpeg", turn) for turn in range(1, 9)},
        **{f"turned.{kind}": oriented(clean, kind, 6) for kind in kinds[:5]},
        "phone (mpo).jpg": saved(clean, "mpo", save_all=True, append_images=[clean.reduce(4)]),
        "with preview.tif": saved(clean, "tiff", **with_preview),
        "progressive.JPEG": saved(clean, "jpeg", progressive=True),
        "damaged exif.jpg": saved(clean, "jpeg", exif=b"Exif\0\0not a TIFF header"),
        "really a png.jpg": saved(clean, "png"),
        "看板 [1].HEIC": saved(clean, "heif"),
        "profile.jpg": saved(clean, "jpeg", icc_profile=profile.tobytes()),
        "grey.jpg": saved(clean.convert("L"), "jpeg"),
        "1-bit.png": saved(clean.convert("1", dither=Image.Dither.NONE), "png"),
        "fax.tif": saved(
            clean.convert("1", dither=Image.Dither.NONE), "tiff", compression="group4"
        ),
        "16-bit grey.png": saved(Image.fromarray(deep[..., 0]), "png"),
        "12-bit grey.tif": saved(Image.fromarray(deep[..., 0] >> 4), "tiff"),
        "float.tif": saved(Image.fromarray(deep[..., 0] / np.float32(65535)), "tiff"),
        "16-bit colour.png": cv2.imencode(".png", deep)[1].tobytes(),
        "16-bit colour.tif": cv2.imencode(".tif", deep)[1].tobytes(),
        "cmyk.jpg": saved(clean.convert("CMYK"), "jpeg"),
        "cmyk.tif": saved(clean.convert("CMYK"), "tiff"),
        "lab.tif": saved(clean.convert("LAB"), "tiff"),
        "palette.png": saved(clean.convert("P"), "png"),
        "negative.png": saved(ImageOps.invert(clean), "png"),
        "dark on clear.png": saved(clear("black", "black"), "png"),
        "light on clear.png": saved(clear("white", "white"), "png"),
        "light on clear.gif": saved(clear("white", "white"), "gif"),
        "both on clear.webp": saved(clear("black", "white"), "webp"),
    }


def write_variants(folder):
    """Returns the files' names."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (files := variants()).items():
        (folder / name).write_bytes(content)
    return list(files)


def assert_words(record, expected):
    """The record, as a dict, has just these (text, box) pairs, in this order."""
    found = record["instances"]
    assert [word["text"] for word in found] == [text for text, _ in expected], record["image"]
    for word, (_, corners) in zip(found, expected, strict=True):
        outline, truth = shapely.Polygon(word["polygon"]), shapely.Polygon(corners)
        assert (outline & truth).area > 0.45 * (outline | truth).area, (record["image"], word)


def assert_is_variant(record):
    clean, expected = _two_words()
    assert (record["width"], record["height"]) == clean.size, record
    assert_words(record, expected)
