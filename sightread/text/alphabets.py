"""The characters that `synth` draws and the shipped compact reader reads."""

import string

LATIN = (
    string.digits
    + string.ascii_letters
    + string.punctuation
    + " €£¥°"
    + "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜ"
    + "àáâãäåæçèéêëìíîïñòóôõöøùúûüß"
)
