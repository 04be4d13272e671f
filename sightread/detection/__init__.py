"""Photos to polygons: frozen features are fused into kernels, which expand into instances."""
