#!/bin/bash
# MEVL-STP's ablation of encoder groups at a small budget, and LoRA on SmolVLM.
# usage: benchmarks/encoder_groups.sh DATASET WORK_FOLDER
set -euo pipefail
data="$1" work="$2" config="$(dirname "$0")/five-encoders.yaml"

detector() {
    local name="$1" without=()
    for encoder in "${@:2}"; do without+=(--set "detector.encoders.$encoder=null"); done
    sightread train detector "$work/store" "$work/$name" --config "$config" --steps 150 "${without[@]}"
}

sightread features "$data" "$work/store" --config "$config"
detector all
detector semantic dinov2 sam convnext
detector spatial clip siglip convnext
detector texture clip siglip dinov2 sam
sightread train reader "$data" "$work/lora" --config "$work/all" --steps 40
