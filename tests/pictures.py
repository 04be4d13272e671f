"""Plain pictures of words, made without the product's own synthesis."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont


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
