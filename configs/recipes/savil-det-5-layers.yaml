# SAViL-Det's ablation of its decoder's depth. The paper chose three layers.
extends: savil-det
detector:
  decoder: {layers: 5}
