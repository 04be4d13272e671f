# Ablation: only ConvNeXt, with the local branch.
extends: ctw1500.yaml
detector:
  encoders:
    clip: null
    siglip: null
    eva-clip: null
    dinov2: null
    sam: null
