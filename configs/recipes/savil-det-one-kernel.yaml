# SAViL-Det with its paper's single mask, in which words that touch become one instance.
extends: savil-det
detector:
  kernels: 1
