# `train reader` on from the shipped one: it learns whole lines, codes, all of Europe's alphabets,
# and to name the scripts that it cannot read.
extends: pretrain-reader.yaml
training:
  scripts: Latin=64, Cyrillic=10, Greek=6, Arabic=2.5, Bangla=2.5, Chinese=2.5, Hebrew=2.5, Hindi=2.5,
    Japanese=2.5, Korean=2.5, Thai=2.5
  compact_reader:
    from_scratch: false
    spec:
      glyphs: true
      lines: true
      stretch: 1.1
      strip_widths: [64, 96, 128, 160, 192, 256, 320, 384, 512, 640]
    steps: 12000
    batch: 96
    micro_batch: 32
    learning_rate: 3.0e-4
    validations: 60
    checkpoint_every: 50
    keep: last
    synthetic_share: 0.85
