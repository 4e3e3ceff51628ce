"""Keeps transformers from fetching or running code from the hub.

It does so in more ways than `trust_remote_code` covers. On a GPU it swaps layers for the hub's kernels by default. A
checkpoint's configuration can name a kernel for attention or experts. Some quantized formats and architectures fetch
one whatever the settings, as they are imported, built or first run.
"""

from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

#: For `from_pretrained` of a model. None has transformers choose among its own implementations.
LOADING: dict[str, Any] = {
    "trust_remote_code": False,
    "weights_only": True,
    "use_kernels": False,
    "attn_implementation": None,
    "experts_implementation": None,
}
# Formats that are computed by a kernel from the hub, and that transformers can unpack instead.
_UNPACKABLE = ("fp8", "mxfp4", "metal")


def refuse_hub_kernels() -> None:
    """Close the two ways to a kernel that have no setting. This lasts for the process, since some are used late."""
    with suppress(ImportError):  # Without this package, there is no way.
        vars(import_module("kernels"))["get_kernel"] = _refuse
    vars(import_module("transformers.integrations.hub_kernels"))["get_kernel_hub"] = _refuse


def unpack_quantized_weights(config: Any) -> None:
    """Change a model's configuration so that weights which would need a kernel are unpacked as they load."""
    for holder in (config, config.get_text_config()):
        settings = getattr(holder, "quantization_config", None)
        if isinstance(settings, dict) and settings.get("quant_method") in _UNPACKABLE:
            settings["dequantize"] = True


def _refuse(repo_id: str, *arguments: Any, **options: Any) -> NoReturn:
    raise ImportError(
        f"it needs the kernel {repo_id}, and longreach runs no code from the hub. "
        "Use an unquantized checkpoint, or serve this one with vLLM."
    )
