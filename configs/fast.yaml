# A small student of the default detector, and the compact reader, in 8 bits on ONNX Runtime.
# It runs on CPUs, downloads nothing and does not import PyTorch.
detector:
  weights: detector-student
  min_score: 0.82
  max_zoom: 1.3
reader:
  weights: reader-latin-int8
  effort: light
