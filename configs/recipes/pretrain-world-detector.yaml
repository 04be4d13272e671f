# `train detector` on from the default head, on lone characters, tables and all scripts.
extends: pretrain-detector.yaml
detector:
  weights: detector-convnext-tiny
training:
  scripts: Latin=64, Cyrillic=8, Greek=4, Arabic=3, Bangla=2, Chinese=5, Hebrew=2, Hindi=4, Japanese=3,
    Korean=3, Thai=2
  crop: 320
  validate_on: 40
  detector:
    steps: 24000
    batch: 8
    learning_rate: 3.0e-4
    validations: 20
    echoes: 1
    reuse: 4
    keep: last
    fit_min_score: false
