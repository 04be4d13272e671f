"""Cover the text in photos."""
