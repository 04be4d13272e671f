"""A `cuda` device without a GPU, to find mismatches of device and type.

Its tensors say that they are on cuda, so CUDA's autocast applies, and they compute on the CPU.
PyTorch's own fake tensors hold no values, which decoding and the VLMs' inputs need. Backward
passes do not run on it.
"""

from contextlib import contextmanager

import pytest
import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only
from transformers import AutoModelForImageTextToText

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
aten = torch.ops.aten
# CUDA lets these take indices or a source from the CPU.
MIXING = {aten.copy_, aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_}
CHOOSING = (functional.batch_norm, functional.ctc_loss, functional.scaled_dot_product_attention)


def _is_cuda(value):
    return isinstance(value, torch.device | str) and str(value).partition(":")[0] == "cuda"


def _on_cpu(value):
    return value.values_ if isinstance(value, CudaTensor) else CPU if _is_cuda(value) else value


def _run_on_cpu(func, args, kwargs):
    return func(*tree_map(_on_cpu, args), **tree_map(_on_cpu, kwargs))


def _check_devices(func, args, kwargs):
    for given in tree_leaves((args, kwargs)):
        if type(given) in (torch.Tensor, torch.nn.Parameter) and given.ndim:
            raise RuntimeError(f"{func} got tensors on both cuda and cpu.")


class CudaTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        with torch.inference_mode(values.is_inference()):
            tensor = cls._make_wrapper_subclass(
                cls, values.shape, values.stride(), dtype=values.dtype, device=CUDA
            )
        tensor.values_ = values
        return tensor

    def __format__(self, spec):
        return format(self.values_, spec)

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func.overloadpacket not in MIXING:
            _check_devices(func, args, kwargs)
        result = _run_on_cpu(func, args, kwargs)
        if func.overloadpacket.__name__.endswith("_"):  # in place
            return args[0]
        return result if kwargs.get("device") == CPU else tree_map_only(torch.Tensor, cls, result)


def _choosing(func, args, kwargs):
    """Runs a function that would ask the driver which kernel to use. It has no gradient."""
    if func is not functional.ctc_loss:  # whose lengths may be on the CPU
        _check_devices(func, args, kwargs)
    with torch.autocast("cpu", torch.get_autocast_dtype("cuda"), torch.is_autocast_enabled("cuda")):
        return CudaTensor(_run_on_cpu(func, args, kwargs))


class _Moves(TorchFunctionMode):
    """Makes and moves the tensors that are asked to be on cuda."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, is_there = kwargs or {}, args and isinstance(args[0], CudaTensor)
        if func is torch.Tensor.to:
            places = (getattr(one, "device", one) for one in (*args[1:], *kwargs.values()))
            if not is_there and any(map(_is_cuda, places)):
                return CudaTensor(_run_on_cpu(func, args, kwargs).detach())
        elif _is_cuda(kwargs.get("device")) and func is not torch._C._nn._parse_to:
            return CudaTensor(_run_on_cpu(func, args, kwargs))
        elif is_there and func is torch.Tensor.tolist:
            return _run_on_cpu(func, args, kwargs)
        elif is_there and func in CHOOSING:
            return _choosing(func, args, kwargs)
        elif is_there and func == torch.Tensor.data.__set__:
            args[0].values_ = args[1].values_
        return func(*args, **kwargs)


@contextmanager
def fake_cuda(bfloat16):
    """Without `bfloat16`, it is like a T4."""
    load = AutoModelForImageTextToText.from_pretrained

    def load_and_move(*folder, device_map, **options):
        return load(*folder, **options | {"use_kernels": False}).to(device_map)

    torch._C._ensureCUDADeviceGuardSet()
    with pytest.MonkeyPatch.context() as patch, _Moves():
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "_lazy_init", lambda: None)
        patch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: bfloat16)
        patch.setattr(torch.__future__, "_overwrite_module_params_on_conversion", True)
        patch.setattr(AutoModelForImageTextToText, "from_pretrained", load_and_move)
        with torch.backends.cudnn.flags(enabled=False):
            yield CUDA
