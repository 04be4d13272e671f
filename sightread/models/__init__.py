"""Where models come from and run: the hub, weight files, devices and ONNX Runtime."""
