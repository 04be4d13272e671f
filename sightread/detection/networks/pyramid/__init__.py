"""MEVL-STP's head, as in its paper."""
