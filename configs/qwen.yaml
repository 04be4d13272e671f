# The shipped detector, read by the paper's vision-language model. It needs a GPU with 24 GB.
reader:
  kind: vlm
  model: Qwen/Qwen3-VL-8B-Instruct
  adapter: null
  batch_size: 64
min_confidence: 0.3
