# SAViL-Det on a frozen CLIP RN50. It names each word's script, and a prompt can select one.
extends: null
detector:
  weights: null
  network: savil
  encoders:
    clip: {kind: open_clip, model: timm/resnet50_clip.openai, stages: [1, 2, 3, 4]}
  widths: [40, 80, 128]
  decoder: {layers: 3, heads: 4, feedforward: 256, window: 20}
  prompts:
    - Detect Any text in the image.
    - Where is text located in the scene?
    - Detect Any text in the scene.
reader:
  kind: compact
  weights: reader-latin
min_confidence: 0.3
