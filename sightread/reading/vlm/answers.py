"""Take the text out of a language model's answer, and refuse chatter and repetition."""

import re

# Words that a model uses to talk about the picture, in the forms that it uses them.
LEAD_IN = re.compile(
    r"^(?:(?:The|This|In the) (?:\w+ ){0,2}(?:text|word|letter|number|image|picture|sign)s?\b.*?"
    r"\b(?:is|are|says?|reads?|shows?)|It (?:says|reads)|Answer:|Text:):? +"
)
CHATTER = re.compile(
    r"\b(?:[Tt]he|[Tt]his) (?:[a-z]+ )?(?:image|picture|photo|text) "
    r"(?:is|does|has|shows|contains|appears|seems|depicts|in)\b"
    r"|\b(?:in|of|from|on) (?:the|this) (?:[a-z]+ )?(?:image|picture|photo)\b"
    r"|^(?:There is |There's )?[Nn]o (?:\w+ )?text(?: (?:is )?(?:visible|found|present|here))?$"
    r"|^(?:(?:It|This) is |It's )?[Aa]n? (?:[a-z]+ ){0,3}(?:image|picture|photo) of\b"
    r"|\b(?:I (?:can|cannot|can't|am|do|don't)|I'm)\b.*\b(?:read|see|sorry|unable|able|sure)\b"
    r"|^(?:[Uu]nreadable|[Ii]llegible|[Uu]nanswerable|[Bb]lurry)\.?$"
)
QUOTATION = re.compile(r"""["“'`*]+(.+?)[.,]?["”'`*]+\.?""")
# Signs do say "hahahaha" and "Nooooooo". A model that loops goes on for longer.
LOOP = re.compile(r"(\D{2,}?)\1{5,}|(\D)\2{11,}")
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
