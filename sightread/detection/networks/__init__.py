"""Detector architectures, a folder each."""
