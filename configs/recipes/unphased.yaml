# Ablation: the recognition loss is on from the first step. `ctw1500` is the phased schedule.
extends: ctw1500.yaml
training:
  joint:
    phases:
      - {until: 1, weight: 0.4, every: 1, crops: 2}
