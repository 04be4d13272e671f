"""Alphabets, writing systems and the word prior."""
