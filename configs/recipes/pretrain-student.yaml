# `train student` from an ImageNet backbone, on mostly synthetic scenes, as the one in `fast` was.
training:
  held_out_modulus: 10
  validate_on: 20
  crop: 288
  student:
    weights: null
    steps: 4400
    batch: 10
    micro_batch: 32
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warm_up: 0.01
    decay: linear
    validations: 2
    checkpoint_every: 100
    keep: last
    synthetic_share: 0.58
    augmentation: strong
    taught: 0.1
    fit_min_score: false
