"""Chooses a device and a number format, measures the free memory, and loads a model's weights."""

import copy
import platform
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import torch

from longreach.core.errors import InputError, require
from longreach.core.warnings import LOGGER
from longreach.models.local.checkpoints import Checkpoint, first_line, import_transformers
from longreach.models.local.no_hub_code import LOADING, unpack_quantized_weights
from longreach.models.local.options import Options


def pick_device(wanted: str) -> str:
    if wanted == "auto":
        return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    kind, _, number = wanted.partition(":")
    present = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if int(number or 0) >= present.get(kind, 0):
        raise InputError(f"torch {torch.__version__} sees no device {wanted!r}; leave the device out, or use 'cpu'.")
    return wanted


def pick_dtype(wanted: str, device: str) -> Any:
    """Return the wanted dtype. `auto` picks half precision only where the hardware has it: emulation is much slower."""
    if wanted != "auto":
        return getattr(torch, wanted)
    if device.startswith("cuda"):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device == "mps":
        return torch.bfloat16 if torch.backends.mps.is_macos_or_newer(14, 0) else torch.float16
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.bfloat16 if native else torch.float32


def load_weights(checkpoint: Checkpoint, options: Options) -> Any:
    """Load the causal language model, and apply its adapter."""
    device = pick_device(options.device)
    dtype = pick_dtype(options.dtype, device)
    spread = options.device == "auto" and torch.cuda.device_count() > 1
    if checkpoint.needs_download:
        LOGGER.info(f"Downloading the weights of {checkpoint.base}, for this first time only.")
    config = copy.deepcopy(checkpoint.config)
    unpack_quantized_weights(config)
    try:
        model, report = import_transformers().AutoModelForCausalLM.from_pretrained(
            checkpoint.base,
            revision=checkpoint.commit,
            config=config,
            dtype=dtype,
            device_map="auto" if spread else device,
            output_loading_info=True,
            **LOADING,
        )
        if report["missing_keys"]:
            # transformers would fill missing weights with random numbers, and the model would answer nonsense.
            raise InputError(
                f"{checkpoint.base} lacks weights such as {min(report['missing_keys'])}; give a complete checkpoint."
            )
        if checkpoint.adapter:
            adapted = require("peft", "local").PeftModel.from_pretrained(model, str(checkpoint.adapter))
            # Merging into a half format would round much of what was learnt away.
            model = adapted.merge_and_unload() if dtype == torch.float32 else adapted.get_base_model()
    except InputError:
        raise
    except Exception as error:
        advice = " Use a smaller model or a larger device." if out_of_memory(error) else ""
        name = checkpoint.adapter or checkpoint.base
        raise InputError(f"Cannot load the weights of {name}: {first_line(error)}{advice}") from error
    return model.eval()


@cache
def onednn_is_faster() -> bool:
    """Tell whether oneDNN's products beat PyTorch's fused attention on this CPU.

    That kernel multiplies through MKL, which uses AVX-512 on Intel's processors alone.
    """
    name = torch.cpu.get_capabilities().get("cpu_name", "") if hasattr(torch.cpu, "get_capabilities") else ""
    return (
        "AMD" in name and torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()
    )


def pack_linear_layers(model: Any) -> None:
    """Lay out the weights once for oneDNN, whose products are faster than the default library's on x86."""
    if model.device.type != "cpu" or platform.machine().lower() not in ("x86_64", "amd64"):
        return
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.dtype != torch.float16:
            try:
                _pack(layer)
            except (AttributeError, RuntimeError):
                return  # This build of torch lacks the operators; the layers left work as they are.


def _pack(layer: Any) -> None:
    operators, bias = torch.ops.mkldnn, layer.bias
    packed = operators._reorder_linear_weight(layer.weight.detach(), 256)

    def forward(inputs: Any) -> Any:
        return operators._linear_pointwise(inputs, packed, bias, "none", [], "")

    forward(layer.weight.new_zeros(1, layer.in_features))
    layer.forward = forward
    layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)


def free_memory(model: Any) -> int:
    """Return the free bytes on the devices that hold the model."""
    devices = {parameter.device for parameter in model.parameters() if parameter.device.type == "cuda"}
    if devices:
        spare = sum(torch.cuda.memory_reserved(d) - torch.cuda.memory_allocated(d) for d in devices)
        return int(spare + sum(torch.cuda.mem_get_info(d)[0] for d in devices))
    if model.device.type == "mps":
        return int(torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    available = int(psutil.virtual_memory().available)
    try:
        # In a container the host's free memory is not ours to take.
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text(encoding="ascii"))
    except (OSError, ValueError):
        return available
    return min(available, limit - int(psutil.Process().memory_info().rss))


def out_of_memory(error: BaseException) -> bool:
    words = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(w in str(error).lower() for w in words)


def release_memory() -> None:
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
    elif torch.backends.mps.is_available():
        torch.mps.empty_cache()
