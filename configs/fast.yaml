# A small student of the default detector, and the compact reader, in 8 bits on ONNX Runtime.
# It runs on CPUs, downloads nothing and does not import PyTorch.
detector:
  weights: detector-student
reader:
  weights: reader-latin-int8
  effort: light
