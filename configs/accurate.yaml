# The default spotter, and a small vision-language model for the words that the reader doubts.
reader:
  second_look:
    model: HuggingFaceTB/SmolVLM-500M-Instruct
    adapter: second-look-smolvlm
    prompt: What text is written in this image?
    crop: strip
    canvas: 512
