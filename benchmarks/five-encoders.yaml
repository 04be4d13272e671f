# mevl-stp-small without EVA-CLIP, at a budget that suits a CPU. See docs/results.md.
extends: mevl-stp-small
detector:
  encoders:
    eva-clip: null
training:
  views: 2
  held_out: 0.3334
  detector: {batch: 4, optimiser: muon, learning_rate: 5.0e-3, decay: linear, loss: balanced, validations: 1}
  reader: {batch: 8, micro_batch: 4, learning_rate: 3.0e-4, validations: 1, zero_stage: 0}
