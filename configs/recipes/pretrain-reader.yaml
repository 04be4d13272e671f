# `train reader` from nothing, on mostly synthetic words, as the shipped compact reader was.
training:
  held_out_modulus: 10
  compact_reader:
    from_scratch: true
    train_norms: true
    grow_alphabet: false
    steps: 4600
    batch: 512
    micro_batch: 2048
    sorted_steps: 32
    optimiser: muon
    learning_rate: 2.0e-3
    weight_decay: 0.05
    warm_up: 0.01
    decay: linear
    validations: 6
    checkpoint_every: 100
    synthetic_share: 0.92
