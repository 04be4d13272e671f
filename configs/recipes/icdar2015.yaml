# MEVL-STP on ICDAR 2015: the same schedule, on words.
extends: total-text.yaml
