# `train detector` on from the head of `savil-det-frozen`, with four more scripts to name.
extends: pretrain-savil-det.yaml
detector:
  weights: detector-savil-frozen
  script_names: [Arabic, Bangla, Chinese, Hindi, Japanese, Korean, Latin, Symbols, Cyrillic, Greek,
    Hebrew, Thai]
training:
  scripts: Latin=3, Cyrillic, Greek, Arabic, Bangla, Chinese=2, Hebrew, Hindi, Japanese, Korean, Thai
  detector:
    steps: 26000
    learning_rate: 6.0e-4
    validations: 20
