# Ablation: without the spatial encoders.
extends: ctw1500.yaml
detector:
  encoders:
    dinov2: null
    sam: null
