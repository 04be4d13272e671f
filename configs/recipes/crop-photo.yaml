# Ablation: the reader sees the whole photo, with the polygon drawn on it in red.
extends: ctw1500.yaml
reader:
  crop: photo
  canvas: 1024
  prompt: What text is inside the red outline? Answer with the text only.
