# SAViL-Det on CTW1500, whose instances are lines. The paper reports detection F 90.2.
extends: savil-det
detector:
  granularity: line
reader: null
