"""Endless sources of training samples, which mix datasets with synthetic data."""
