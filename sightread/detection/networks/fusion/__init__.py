"""The default head: an FPN at stride 4 over frozen encoders."""
