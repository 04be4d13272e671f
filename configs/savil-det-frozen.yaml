# SAViL-Det on a frozen CLIP RN50. It names each word's script, and a prompt can select one.
detector:
  weights: detector-savil-frozen
