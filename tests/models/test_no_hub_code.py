"""No checkpoint makes transformers ask a hub for code. The hub here is a server on loopback that has nothing."""

import asyncio
import json
import os
import pickle

import pytest
from models.loopback import EmptyHub
from tiny_models import save_tiny, tiny_model, torch

from longreach.core.calls import Request
from longreach.core.errors import InputError
from longreach.models.base import CallError
from longreach.models.embedders.hub import _torch
from longreach.models.factory import make_model
from longreach.models.local.checkpoints import find_checkpoint, import_transformers
from longreach.models.local.hardware import load_weights
from longreach.models.local.options import Options
from longreach.models.spec import ModelSpec


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    with EmptyHub() as server:
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        yield
    assert [seen.path for seen in server.seen] == []


def configured(folder, **settings):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text(encoding="utf-8")) | settings), encoding="utf-8")
    return folder


def reply_of(folder):
    async def main():
        model = make_model(ModelSpec(model=f"hf/{folder}"))
        await model.open()
        try:
            return await model.complete(Request(("Hello",), 2))
        finally:
            await model.close()

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("llama", {"attn_implementation": "kernels-community/flash-attn2"}),
        ("llama", {"_attn_implementation": "kernels-community/flash-attn2"}),
        ("gemma2", {"attn_implementation": "flash_attention_2"}),
        ("mixtral", {"experts_implementation": "sonicmoe"}),
    ],
)
def test_a_kernel_that_a_checkpoint_names_is_not_used(tmp_path, model_type, settings):
    usual = reply_of(save_tiny(tmp_path, model_type))
    assert reply_of(configured(tmp_path, **settings)).text == usual.text


def test_layers_are_not_swapped_for_kernels(tmp_path):
    assert load_weights(find_checkpoint(str(save_tiny(tmp_path))), Options()).use_kernels is False


def test_an_embedder_uses_no_kernel(tmp_path):
    folder = configured(save_tiny(tmp_path), attn_implementation="kernels-community/flash-attn2")
    ids = torch.tensor([[1, 2, 3]]).numpy()
    assert _torch(str(folder))(ids, ids * 0 + 1).shape == (1, 3, 64)


@pytest.mark.parametrize("method", ["fp8", "mxfp4"])
def test_weights_that_need_a_kernel_are_unpacked(tmp_path, monkeypatch, method):
    checkpoint = find_checkpoint(str(configured(save_tiny(tmp_path), quantization_config={"quant_method": method})))
    asked = []

    def as_on_a_gpu(quantizer, **options):
        """Without a GPU, transformers would choose to unpack by itself."""
        asked.append(quantizer.quantization_config.dequantize)

    quantizers = import_transformers().quantizers.auto.AUTO_QUANTIZER_MAPPING
    monkeypatch.setattr(quantizers[method], "validate_environment", as_on_a_gpu)
    load_weights(checkpoint, Options())
    assert asked == [True]


def test_what_a_gpu_would_fetch_whatever_the_settings_is_refused():
    transformers = import_transformers()
    from transformers.integrations.hub_kernels import lazy_load_kernel
    from transformers.models.rwkv.modeling_rwkv import load_wkv_cuda_kernel

    for fetch in (lambda: load_wkv_cuda_kernel(8), lambda: lazy_load_kernel("nvfp4")):
        with pytest.raises(ImportError, match="runs no code from the hub"):
            fetch()
    # GPT-Neo asks this as it is imported.
    assert not transformers.utils.import_utils.is_flash_attn_kernel_fallback_available(2)


def test_a_checkpoints_own_python_is_not_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    folder = save_tiny(tmp_path / "model", "gemma2")
    (folder / "custom_generate").mkdir()
    for name in ("own.py", "custom_generate/generate.py"):
        (folder / name).write_text(code, encoding="utf-8")
    configured(folder, auto_map={"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"})
    assert reply_of(folder).usage.output == 2
    with pytest.raises(InputError, match="custom code"):
        reply_of(configured(folder, model_type="own"))
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_load_but_run_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = save_tiny(tmp_path / "model")
    (folder / "model.safetensors").unlink()
    torch.save(tiny_model().state_dict(), folder / "pytorch_model.bin")
    assert reply_of(folder).usage.output == 2
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(MakesAFolder(), protocol=2))
    with pytest.raises(CallError, match="Cannot load the weights"):
        reply_of(folder)
    assert not (tmp_path / "ran").exists()
