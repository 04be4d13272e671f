# Ablation: without the texture encoder.
extends: ctw1500.yaml
detector:
  encoders:
    convnext: null
