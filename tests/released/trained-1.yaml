extends: null
detector:
  seed_threshold: 0.5
  kernel_threshold: 0.5
  min_area: 8.0
  min_score: 0.8
  simplify: null
  network: fusion
  encoders:
    convnext:
      kind: convnext
      model: timm/convnext_tiny.fb_in22k_ft_in1k
      size: null
      stages:
      - 1
      - 2
      - 3
  widths:
  - 64
  - 96
  - 128
  - 128
  - 128
  granularity: word
  kernels: 6
  size: null
  megapixels: 0.93
  max_zoom: 2.0
  tile_zoom: 1.0
  weights: detector.safetensors
reader:
  kind: compact
  weights: reader.safetensors
  word_prior: 0.6
  second_look: null
min_confidence: 0.3
limits:
  megapixels: 200.0
  megabytes: 100.0
placement: {}
serving:
  queue: 128
  queue_megabytes: 1000.0
  upload_seconds: 60.0
  upscale_seconds: 5.0
  downscale_seconds: 300.0
  detector:
    min_replicas: 1
    max_replicas: null
    gpus: null
    threads: null
    batch: 8
  reader:
    min_replicas: 1
    max_replicas: null
    gpus: null
    threads: null
    batch: 8
training:
  seed: 0
  held_out: 0.1
  views: 4
  crop: 640
  loaders: 4
  precision: auto
  detector:
    epochs: 30.0
    steps: null
    batch: 16
    micro_batch: 8
    optimiser: adamw
    learning_rate: 0.0001
    weight_decay: 0.01
    warm_up: 0.05
    decay: cosine
    validations: 10
    loss: balanced
    fit_min_score: true
  reader:
    epochs: 4.0
    steps: null
    batch: 16
    micro_batch: 8
    optimiser: adamw
    learning_rate: 0.0001
    weight_decay: 0.01
    warm_up: 0.05
    decay: cosine
    validations: 10
    lora_rank: 16
    lora_alpha: 32.0
    lora_dropout: 0.05
    zero_stage: 2
  compact_reader:
    epochs: 20.0
    steps: null
    batch: 64
    micro_batch: 256
    optimiser: adamw
    learning_rate: 0.0002
    weight_decay: 0.01
    warm_up: 0.05
    decay: cosine
    validations: 10
    synthetic_share: 0.5
    fonts: null
  joint:
    epochs: 30.0
    steps: null
    batch: 16
    micro_batch: 8
    optimiser: adamw
    learning_rate: 0.0001
    weight_decay: 0.01
    warm_up: 0.05
    decay: cosine
    validations: 10
    loss: balanced
    fit_min_score: true
    reader_learning_rate: 1.0e-05
    phases:
    - until: 0.06666666666666667
      weight: 0.0
      every: 1
      crops: 1
    - until: 0.3333333333333333
      weight: 0.2
      every: 16
      crops: 1
    - until: 1.0
      weight: 0.4
      every: 8
      crops: 2
