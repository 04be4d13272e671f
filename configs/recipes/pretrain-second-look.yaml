# `train second-look`: a new adapter for `accurate`, on words that the compact reader doubts.
extends: accurate
reader:
  second_look: {adapter: null}
training:
  held_out_modulus: 10
  validate_on: 10
  second_look:
    steps: 160
    batch: 6
    learning_rate: 5.0e-4
    weight_decay: 0.05
    warm_up: 0.01
    decay: linear
    validations: 1
    checkpoint_every: 20
    synthetic_share: 0.42
    lora_rank: 8
    lora_alpha: 16
    lora_dropout: 0
