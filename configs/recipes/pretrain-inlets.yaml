# `train inlets`: the default detector learns to take in a second encoder, as in `accurate`.
extends: pretrain-detector.yaml
detector:
  weights: detector-convnext-tiny
  encoders:
    clip: {kind: convnext, model: timm/resnet50_clip.openai, stages: [2, 3]}
training:
  crop: 320
  validate_on: 20
  detector:
    steps: 300
    batch: 8
    learning_rate: 5.0e-4
    validations: 1
    synthetic_share: 0.65
    fit_min_score: false
