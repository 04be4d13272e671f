# `train detector` from nothing, on mostly synthetic scenes, as the shipped detectors were.
detector:
  weights: null
  encoders:
    convnext: {kind: convnext, model: timm/convnext_tiny.fb_in22k_ft_in1k, stages: [1, 2, 3]}
training:
  held_out_modulus: 10
  detector:
    steps: 3000
    batch: 16
    micro_batch: 32
    optimiser: muon
    learning_rate: 2.0e-3
    weight_decay: 0.05
    warm_up: 0.01
    decay: linear
    validations: 6
    checkpoint_every: 100
    synthetic_share: 0.6
    augmentation: strong
