"""Finding a model's files and reading its configuration, without loading the weights."""

import hashlib
import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError, require
from longreach.models.local.no_hub_code import refuse_hub_kernels

_WHOLE_FILE = 256 * 2**20
_SAMPLES = 1024
OFFLINE_ADVICE = "To use a downloaded model without the hub, set HF_HUB_OFFLINE=1."


@dataclass(frozen=True)
class Checkpoint:
    """A hub name or a folder, perhaps with a LoRA adapter on top."""

    base: str
    #: The hub's commit; None for a folder.
    commit: str | None
    adapter: Path | None
    config: Any
    #: A commit or a digest that changes when the weights do.
    revision: str

    @property
    def tokenizer(self) -> str:
        return str(self.adapter) if self.adapter and (self.adapter / "tokenizer.json").is_file() else self.base

    @property
    def needs_download(self) -> bool:
        from huggingface_hub import try_to_load_from_cache

        config = self.commit and try_to_load_from_cache(self.base, "config.json", revision=self.commit)
        files = Path(config).parent.iterdir() if isinstance(config, str) else None
        return files is not None and not any(file.suffix in (".safetensors", ".bin") for file in files)

    @property
    def window(self) -> int | None:
        config = self.config.get_text_config()
        window: int | None = getattr(config, "max_position_embeddings", None)
        rope = getattr(config, "rope_parameters", None) or {}
        if window and rope.get("rope_type") == "yarn" and rope.get("factor"):
            return max(window, int(rope["factor"] * rope.get("original_max_position_embeddings", window)))
        return window


def import_transformers() -> Any:
    """Import transformers, with its warnings, its progress bars and the hub's kernels turned off."""
    require("torch", "local")
    transformers = require("transformers", "local")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    require("huggingface_hub.utils.logging", "local").set_verbosity_error()
    warnings.filterwarnings("ignore", module=r"(transformers|peft|accelerate|huggingface_hub)(\.|$)")
    refuse_hub_kernels()
    return transformers


def find_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    """Resolve a hub name or a folder to a causal language model's checkpoint, or raise `InputError`."""
    transformers = import_transformers()
    folder = Path(name).expanduser()
    if folder.is_file():
        raise InputError(f"{name} is a file; hf/ takes a hub name, or the folder that holds config.json.")
    if (folder / "adapter_config.json").is_file():
        return _adapted(folder.resolve())
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            unfinished = (folder / "training.json").is_file()
            advice = "its training is not finished; run `tune train` again" if unfinished else "give a model's folder"
            raise InputError(f"{name} has no config.json or adapter_config.json: {advice}.")
        base, commit = str(folder.resolve()), None
    else:
        base, commit = name, _hub_commit(name, revision)
    try:
        config = transformers.AutoConfig.from_pretrained(base, revision=commit, trust_remote_code=False)
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise InputError(f"transformers cannot read {name}: {first_line(error)}") from error
    if config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise InputError(f"{name} is a {config.model_type} model; hf/ needs a causal language model.")
    return Checkpoint(base, commit, None, config, commit or _fingerprint(folder))


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def _adapted(folder: Path) -> Checkpoint:
    try:
        settings = json.loads((folder / "adapter_config.json").read_text(encoding="utf-8"))
        name = str(settings["base_model_name_or_path"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder / 'adapter_config.json'} does not name a base model; set its base_model_name_or_path."
        ) from error
    if (Path(name) / "adapter_config.json").is_file():
        raise InputError(f"The base of the adapter {folder} is itself an adapter; merge that one first.")
    base = find_checkpoint(name, settings.get("revision"))
    return Checkpoint(base.base, base.commit, folder, base.config, f"{base.revision}+{_fingerprint(folder)}")


def _hub_commit(name: str, revision: str | None) -> str:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    except errors.HFValidationError as error:
        raise InputError(f"There is no folder {name}; write hf/OWNER/NAME or hf/PATH.") from error
    except errors.GatedRepoError as error:
        raise InputError(f"{name} is gated: accept its terms on the hub, then run `hf auth login`.") from error
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise InputError(
            f"{name} is not a folder, and the hub did not give a model of that name ({type(error).__name__}); "
            f"check the spelling and the connection, and run `hf auth login` if it is private. {OFFLINE_ADVICE}"
        ) from error


def _fingerprint(folder: Path) -> str:
    """Hash a folder's weights. Large files are sampled evenly, since reading them whole would take minutes."""
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*model*.bin")]):
        size = path.stat().st_size
        with path.open("rb") as file:
            if size <= _WHOLE_FILE:
                digest.update(hashlib.file_digest(file, "sha256").digest())
                continue
            for sample in range(_SAMPLES):
                file.seek(size * sample // _SAMPLES)
                digest.update(file.read(4096))
    return digest.hexdigest()[:16]
