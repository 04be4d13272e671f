"""Trained networks: one safetensors file each, which also holds how to build and feed it."""
