"""Endless streams of mostly synthetic data, for training from nothing on one GPU.

They feed the steps and the loop of `sightread.training`. They trade its repeatability for speed:
processes draw samples as fast as they can, and costly ones are used more than once.
"""
