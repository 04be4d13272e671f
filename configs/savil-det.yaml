# SAViL-Det as its paper describes it, with the paper's recipe. You train it.
extends: null
detector:
  weights: null
  network: savil
  encoders:
    clip: {kind: open_clip, model: timm/resnet50_clip.openai, stages: [1, 2, 3, 4]}
  train_encoders: true
  widths: [128, 256, 512]
  decoder: {layers: 3, heads: 8, feedforward: 1024, window: 32, detail: false}
  prompts:
    - Detect Any text in the image.
    - Where is text located in the scene?
    - Detect Any text in the scene.
  pyramid: concatenate
  free_prompts: false
  kernels: 2
  size: 512
reader:
  kind: compact
  weights: reader-latin
min_confidence: 0.3
min_unread_score: 0
training:
  flip: true
  held_out: 0
  detector:
    optimiser: adam
    epochs: 110
    batch: 32
    learning_rate: 1.0e-4
    weight_decay: 1.0e-5
    warm_up: 0
    decay: steps
    loss: text-to-pixel
