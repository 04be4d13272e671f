"""The small distilled network of `fast`."""
