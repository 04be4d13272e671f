#!/bin/bash
# Every GPU figure, on a machine with one H100 and 16 cores.
# usage: benchmarks/gpu.sh ICDAR_TEST_IMAGES WORK_FOLDER
set -euo pipefail
here="$(dirname "$0")"
python "$here/vlm_speed.py"
python "$here/vlm_speed.py" --compile
python "$here/encoder_speed.py"
python "$here/encoder_speed.py" --set compile=true
python "$here/job_speed.py" "$1" "$2" --count 20000
