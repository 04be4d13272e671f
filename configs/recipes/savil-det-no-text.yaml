# SAViL-Det's ablation in which the decoder attends to no prompt.
extends: savil-det
detector:
  decoder: {text_input: false}
