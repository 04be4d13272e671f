# Ablation: only DINOv2 and SAM, with the local branch.
extends: ctw1500.yaml
detector:
  encoders:
    clip: null
    siglip: null
    eva-clip: null
    convnext: null
