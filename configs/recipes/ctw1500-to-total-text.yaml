# Across datasets: train with this on CTW1500, then score the trained folder on Total-Text.
extends: ctw1500.yaml
