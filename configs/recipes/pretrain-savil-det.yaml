# `train detector` from nothing, for the head of `savil-det-frozen`, on scenes in seven scripts.
extends: pretrain-detector.yaml
detector:
  network: savil
  encoders:
    convnext: null
    clip: {kind: open_clip, model: timm/resnet50_clip.openai, stages: [1, 2, 3, 4]}
  widths: [40, 80, 128]
  decoder: {heads: 4, feedforward: 256, window: 20}
  prompts:
    - Detect Any text in the image.
    - Where is text located in the scene?
    - Detect Any text in the scene.
  min_seed: 0.1
  min_score: 0.85
training:
  crop: 320
  scripts: Latin, Arabic, Bangla, Hindi, Chinese, Japanese, Korean
  validate_on: 20
  detector:
    steps: 5000
    batch: 8
    synthetic_share: 0.7
    echoes: 1
    reuse: 4
    keep: last
    fit_min_score: false
