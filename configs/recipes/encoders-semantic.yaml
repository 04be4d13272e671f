# Ablation: only CLIP, SigLIP and EVA-CLIP, with the local branch.
extends: ctw1500.yaml
detector:
  encoders:
    dinov2: null
    sam: null
    convnext: null
