"""Take the text out of a language model's answer, and refuse chatter and repetition."""

import re

# Words that a model uses to talk about the picture, in the forms that it uses them.
LEAD_IN = re.compile(
    r"^(?:(?:The|This|In the) (?:\w+ ){0,2}(?:text|word|letter|number|image|picture|sign)s?\b.*?"
    r"\b(?:is|are|says?|reads?|shows?)|It (?:says|reads)|Answer:|Text:):? +"
)
CHATTER = re.compile(
    r"\b(?:[Tt]he|[Tt]his|[Aa]n?|[Nn]o|any) (?:\w+ )?(?:image|picture|photo|text)\b"
    r"|\b(?:I (?:can|cannot|can't|am|do|don't)|I'm)\b.*\b(?:read|see|sorry|unable|able|sure)\b"
    r"|^(?:[Uu]nreadable|[Ii]llegible|[Uu]nanswerable|[Bb]lurry)\.?$"
)
QUOTATION = re.compile(r"""["“'`*]+(.+?)[.,]?["”'`*]+\.?""")
LOOP = re.compile(r"(\D{2,}?)\1{3,}|(\D)\2{7,}")
MOST_WORDS = {"word": 3, "line": 30}
CHARACTERS_PER_HEIGHT = 5  # narrower than any legible font


def extract_text(answer: str, aspect: float, granularity: str) -> str:
    """Empty unless the answer could be the text of a region `aspect` times as long as high."""
    text = " ".join("".join(c if c.isprintable() else " " for c in answer).split())
    text = LEAD_IN.sub("", text)
    if quoted := QUOTATION.fullmatch(text):
        text = quoted[1]
    elif text.count(".") == 1:
        text = text.removesuffix(".")  # models end their answers as sentences
    words = text.split()
    plausible = (
        len(words) <= MOST_WORDS[granularity]
        and len(text) <= 3 + CHARACTERS_PER_HEIGHT * aspect
        and (len(words) < 2 or len(set(words)) > 1 or (granularity == "line" and len(words) < 3))
    )
    return text if plausible and not CHATTER.search(text) and not LOOP.search(text) else ""
