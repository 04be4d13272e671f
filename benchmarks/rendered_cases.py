"""Small pictures of the kinds of text that OCR tools lose, drawn by Pillow and not by `synth`."""

import random
import string
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont
from wordfreq import top_n_list

from sightread.text.writing_systems import script_of

# Of the families that `scripts/gather_fonts.py` holds out.
PLAIN = "Carlito-Regular SourceSansPro-Regular SourceSerifPro-Regular DroidSerif-Regular FreeSerif"
FONTS = (*PLAIN.split(), "PTM55F", "PTF55F", "FiraCode-Regular", "Carlito-Bold", "PTF75F")
SIGN_LANGUAGES = {"pl": "Latin", "cs": "Latin", "tr": "Latin", "ro": "Latin", "vi": "Latin"}
SIGN_LANGUAGES |= {"ru": "Cyrillic", "el": "Greek"}
SIGN_COLOURS = (("white", "navy"), ("black", "gold"), ("white", "darkgreen"), ("darkred", "ivory"))
Case = tuple[Image.Image, str]


class Cases:
    """Each public method draws one case of a kind: a picture, and the text that it shows."""

    def __init__(self, fonts: Path, segments: Path, seed: int) -> None:
        paths = (fonts / f"{name}.ttf" for name in FONTS)
        self.fonts = {path: set(TTFont(path).getBestCmap()) for path in paths if path.exists()}
        self.segments, self.rng = segments, random.Random(seed)
        self.words = [word for word in top_n_list("en", 3000)[200:] if word.isalpha()]

    def _word(self) -> str:
        return self.rng.choice([word for word in self.rng.sample(self.words, 30) if len(word) > 3])

    def _digits(self, count: int) -> str:
        return str(self.rng.randrange(10 ** (count - 1), 10**count))

    def _font(self, text: str, size: int) -> ImageFont.FreeTypeFont:
        needed = set(map(ord, "".join(text.split())))
        able = [path for path, codes in self.fonts.items() if needed <= codes]
        return ImageFont.truetype(self.rng.choice(able), size, layout_engine=ImageFont.Layout.BASIC)

    def _card(self, text, sizes=(18, 34), colours=("black", "white"), margin=40, font=None) -> Case:
        font = font or self._font(text, self.rng.randint(*sizes))
        style = {"font": font, "spacing": font.size * (0.6 if len(text.split()[0]) > 1 else 0.2)}
        style["align"] = "center"
        left, top, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox(
            (0, 0), text, **style
        )
        size = int(right - left) + 2 * margin, int(bottom - top) + 2 * margin
        picture = Image.new("RGB", size, colours[1])
        ImageDraw.Draw(picture).text((margin - left, margin - top), text, colours[0], **style)
        return picture, " ".join(text.split())

    def lone_character(self) -> Case:
        return self._card(self.rng.choice("ABEFGHKMRTY2345678"), (28, 44))

    def short_words(self) -> Case:
        return self._card(f"Plan {self.rng.choice('ABK')} is a {self._word()} of {self._digits(1)}")

    def table(self) -> Case:
        rows = [("Item", "Qty", "Price")] + [
            (self._word().title(), self._digits(1), f"{self._digits(2)}.{self._digits(2)}")
            for _ in range(4)
        ]
        picture, font = Image.new("RGB", (400, 200), "white"), self._font("A", 18)
        for y, row in enumerate(rows):
            for x, cell in zip((90, 220, 330), row, strict=True):
                ImageDraw.Draw(picture).text((x, 28 + 36 * y), cell, "black", font, "mm")
        return picture, " ".join(cell for row in rows for cell in row)

    def signed_amount(self) -> Case:
        amount = self.rng.choice((self._digits(1), f"{self._digits(2)}.{self._digits(2)}"))
        return self._card(f"{self._word().title()}   -{amount}")

    def typeset_minus(self) -> Case:
        picture, text = self._card(f"Total   −{self._digits(3)}.{self._digits(2)}")
        return picture, text.replace("−", "-")

    def decimal(self) -> Case:
        return self._card(f"{self._word().title()}   {self.rng.uniform(0, 10) ** 5:,.2f}", (14, 24))

    def phone(self) -> Case:
        return self._card(
            f"+{self._digits(2)} {self._digits(3)}-{self._digits(3)}-{self._digits(4)}"
        )

    def repeated_digits(self) -> Case:
        return self._card(
            self._digits(1) + self._digits(1) * self.rng.randint(4, 8) + self._digits(2)
        )

    def long_number(self) -> Case:
        return self._card(self._digits(self.rng.randint(16, 56)), (16, 24))

    def url(self) -> Case:
        return self._card(f"https://{self._word()}.example.org/{self._word()}_{self._digits(2)}")

    def email(self) -> Case:
        name = self.rng.choice("._-").join((self._word(), self._word()))
        return self._card(f"{name}{self._digits(2)}@example.com", (16, 26))

    def code(self) -> Case:
        plain = sorted(set(string.ascii_uppercase + string.digits) - set("O0I1"))
        return self._card("".join(self.rng.choices(plain, k=self.rng.randint(6, 12))))

    def misspelt(self) -> Case:
        def changed(word: str) -> str:
            at = self.rng.randrange(1, len(word))
            return (word[:at] + self.rng.choice("acenorst") + word[at + 1 :]).title()

        return self._card(" ".join(changed(self._word()) for _ in range(3)), (16, 24))

    def small_prose(self) -> Case:
        return self._card(
            "{} the {} in {} of it".format(*(self._word() for _ in range(3))), (12, 15)
        )

    def seven_segment(self) -> Case:
        text = self.rng.choice((self._digits(5), f"{self._digits(2)}.{self._digits(2)}"))
        font = ImageFont.truetype(self.segments, self.rng.randint(26, 44))
        return self._card(text, colours=("#222222", "#a8b89c"), font=font)

    def stacked_code(self) -> Case:
        text = "".join(self.rng.choices("ACEHKMRSTU", k=4)) + self._digits(6)
        return self._card("\n".join(text), (24, 32), ("white", "darkred"))[0], text

    def tight_crop(self) -> Case:
        return self._card(self._digits(self.rng.randint(2, 4)), (14, 28), margin=2)

    def light_on_dark(self) -> Case:
        clock = ":".join(str(self.rng.randint(10, 23)) for _ in range(3))
        return self._card(clock, (14, 18), ("white", "#181818"), margin=8)

    def subtitle(self) -> Case:
        text = self.rng.choice(("I think it's a {}.", "No, I saw 2 by the {}!")).format(
            self._word()
        )
        knots = np.frombuffer(self.rng.randbytes(72), np.uint8).reshape(2, 12, 3)
        picture, font = Image.fromarray(knots).resize((720, 56)), self._font(text, 28)
        ImageDraw.Draw(picture).text(
            (360, 28), text, "white", font, "mm", stroke_width=2, stroke_fill=0
        )
        return picture, text

    def symbols(self) -> Case:
        form = self.rng.choice(("{}±0.{}", "{}×{}", "{}½", "{}m²", "₹{}"))
        return self._card(form.format(self._digits(2), self._digits(1)), (26, 36))

    def o_against_0(self) -> Case:
        return self._card("".join(self.rng.choices("O0O0l1IXC358", k=10)))

    def dot_matrix(self) -> Case:
        text = f"EXP {self._digits(2)}/{self._digits(2)}/{self._digits(2)}"
        bitmap = Image.new("1", (6 * len(text), 11))
        ImageDraw.Draw(bitmap).text((0, 0), text, 1, ImageFont.load_default_imagefont())
        picture = Image.new("RGB", (4 * bitmap.width + 80, 124), "#dcd8cc")
        for y, x in np.argwhere(np.array(bitmap)).tolist():
            ImageDraw.Draw(picture).circle((40 + 4 * x, 40 + 4 * y), 1.4, "#222222")
        return picture, text

    def sign(self, language: str) -> Case:
        """Two lines of two words that are not plain ASCII."""
        listed = top_n_list(language, 3000)
        own = [w for w in listed if w.isalpha() and len(w) > 2 and not w.isascii()]
        own = [word for word in own if script_of(word) == SIGN_LANGUAGES[language]]
        words = [
            word.upper().lower() if language == "el" else word for word in self.rng.sample(own, 4)
        ]
        if language not in ("el", "tr"):  # their capitals follow rules of their own
            words = [self.rng.choice((str.upper, str.title, str))(word) for word in words]
        return self._card("{} {}\n{} {}".format(*words), (28, 52), self.rng.choice(SIGN_COLOURS))


KINDS = [name for name in vars(Cases) if not name.startswith("_") and name != "sign"]
REPORTED_APART = ("o_against_0", "dot_matrix")


def drawn(draw: Callable[[], Case], count: int) -> Iterator[tuple[bytes, str]]:
    for _ in range(count):
        picture, text = draw()
        picture.save(file := BytesIO(), "PNG")
        yield file.getvalue(), text
