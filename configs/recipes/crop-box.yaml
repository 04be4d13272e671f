# Ablation: the reader sees the upright box around each polygon, with nothing masked.
extends: ctw1500.yaml
reader:
  crop: box
