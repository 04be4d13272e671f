# SAViL-Det names each word's script, and PaddlePaddle's recognisers read those that are not Latin.
extends: savil-det-frozen
script_readers:
  Chinese: &han {kind: paddle, model: PaddlePaddle/PP-OCRv6_small_rec_onnx}
  Japanese: *han
  Korean: {kind: paddle, model: PaddlePaddle/korean_PP-OCRv5_mobile_rec_onnx}
  Arabic: {kind: paddle, model: PaddlePaddle/arabic_PP-OCRv5_mobile_rec_onnx}
  Hindi: {kind: paddle, model: PaddlePaddle/devanagari_PP-OCRv5_mobile_rec_onnx}
