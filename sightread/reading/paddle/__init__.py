"""PaddlePaddle's line recognisers as readers, for scripts that the compact reader lacks."""
