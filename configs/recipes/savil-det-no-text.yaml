# SAViL-Det's ablation in which the decoder hears no prompt.
extends: savil-det
detector:
  decoder: {text_input: false}
