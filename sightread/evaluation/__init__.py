"""Scoring predictions against labels, by the rules of the ICDAR competitions."""
