"""Labelled synthetic photos: text is worded, lettered, painted on signs, placed, photographed."""
