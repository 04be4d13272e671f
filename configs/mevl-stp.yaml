# The paper: six large frozen encoders, its pyramid and decoder, and Qwen3-VL with LoRA.
# It has no weights until you train them: see docs/training.md.
detector:
  weights: null
  network: pyramid
  widths: [512]
  size: 1024
  encoders:
    clip: {kind: open_clip, model: timm/vit_large_patch14_clip_336.openai, size: 336}
    siglip: {kind: open_clip, model: timm/ViT-SO400M-14-SigLIP-384, size: 384}
    eva-clip: {kind: open_clip, model: timm/eva02_large_patch14_clip_224.merged2b_s4b_b131k, size: 224}
    dinov2: {kind: dinov2, model: facebook/dinov2-large, size: 518}
    sam: {kind: sam, model: facebook/sam-vit-huge, size: 1024}
    convnext: {kind: convnext, model: timm/convnext_large.fb_in22k_ft_in1k_384, size: 384}
    local: {kind: handcrafted, size: 64}
  seed_threshold: 0.4
  kernel_threshold: 0.5
  min_area: 50
  min_score: 0
  simplify: 0.002
reader:
  kind: vlm
  model: Qwen/Qwen3-VL-8B-Instruct
  batch_size: 64
min_confidence: 0.3
min_unread_score: 0
training:
  detector: {loss: paper, fit_min_score: false}
  joint: {loss: paper, fit_min_score: false}
