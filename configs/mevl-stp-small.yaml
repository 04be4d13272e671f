# The paper's design on small encoders and SmolVLM. It has no weights until you train them.
extends: mevl-stp
detector:
  widths: [128]
  encoders:
    clip: {model: timm/resnet50_clip.openai, size: 512}
    siglip: {model: timm/ViT-B-16-SigLIP, size: 224}
    eva-clip: {model: timm/eva02_base_patch16_clip_224.merged2b_s8b_b131k}
    dinov2: {model: facebook/dinov2-small}
    sam: {model: facebook/sam-vit-base}
    convnext: {model: timm/convnext_tiny.fb_in22k_ft_in1k, size: 512}
reader:
  model: HuggingFaceTB/SmolVLM-256M-Instruct
  batch_size: 16
training:
  detector: {learning_rate: 1.0e-3, fit_min_score: true}
  joint: {fit_min_score: true}
