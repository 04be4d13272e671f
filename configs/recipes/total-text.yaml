# MEVL-STP on Total-Text: the same schedule, on words.
extends: ctw1500.yaml
detector:
  granularity: word
