"""Lets a Ray worker that was given a declared GPU run its models on the CPU."""

import os
import sys
from importlib.machinery import PathFinder


class Devices:
    """Changes `choose_device` when it is imported, so that no worker loads PyTorch for this."""

    def find_spec(self, name, path, target=None):
        if name != "sightread.models.devices":
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_change(module):
            load(module)
            choose = module.choose_device
            module.choose_device = lambda name: choose(
                "cpu" if name.startswith("cuda") and os.getenv("CUDA_VISIBLE_DEVICES") else name
            )

        spec.loader.exec_module = load_and_change
        return spec


def stand_in():
    sys.meta_path.insert(0, Devices())
