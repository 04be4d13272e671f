# SAViL-Det on MLT-2019, whose instances are words. The paper reports detection F 84.8.
extends: savil-det
reader: null
