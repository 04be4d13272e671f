# Ablation: without the semantic encoders.
extends: ctw1500.yaml
detector:
  encoders:
    clip: null
    siglip: null
    eva-clip: null
