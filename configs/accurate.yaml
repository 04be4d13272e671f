# Two frozen encoders, and a small vision-language model for the words that the reader doubts.
detector:
  inlets: inlets-clip-rn50
  encoders:
    clip: {kind: convnext, model: timm/resnet50_clip.openai, stages: [2, 3]}
reader:
  second_look:
    model: HuggingFaceTB/SmolVLM-500M-Instruct
    adapter: second-look-smolvlm
    prompt: What text is written in this image?
    crop: strip
    canvas: 512
