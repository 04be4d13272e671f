# A small frozen encoder and the compact reader. Good on a laptop, with no training.
extends: null
detector:
  weights: detector-convnext-tiny
reader:
  kind: compact
  weights: reader-latin
min_confidence: 0.3
