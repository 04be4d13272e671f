# `train student` at a third of the shipped one's arithmetic, on lone characters, tables and all scripts.
extends: pretrain-student.yaml
training:
  scripts: Latin=64, Cyrillic=8, Greek=4, Arabic=3, Bangla=2, Chinese=5, Hebrew=2, Hindi=4, Japanese=3,
    Korean=3, Thai=2
  validate_on: 40
  student:
    backbone: [32, 64, 128]
    widths: [24, 48, 64, 160]
    steps: 60000
    batch: 12
    validations: 20
    checkpoint_every: 250
    taught: 0.08
