# MEVL-STP on CTW1500, whose instances are lines. The paper's ablations are all on this dataset.
extends: mevl-stp
detector:
  granularity: line
training:
  held_out: 0
  detector: {batch: 16, epochs: 30}
  reader: {batch: 16, epochs: 4}
  joint: {batch: 16, epochs: 30}
