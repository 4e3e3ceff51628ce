"""A sentence encoder in this process: through ONNX Runtime where it has an export, else through torch."""

import json
import os
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import regex
from numpy.typing import NDArray

from longreach.core.calls import Vectors
from longreach.core.errors import InputError
from longreach.models.embedders.base import DEFAULT, CachingEmbedder, combine
from longreach.models.hub_files import find_file
from longreach.tokens.tokenizers import read_tokenizer

Ids: TypeAlias = NDArray[np.int64]
#: Token ids and their mask, to a vector for each token.
Encoder: TypeAlias = Callable[[Ids, Ids], Vectors]

# An ONNX export of the default's weights. The commit is pinned, so that votes do not drift.
_EXPORT, _EXPORT_COMMIT, _EXPORT_WINDOW = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", 256
#: Raised when the same model would give a text another vector.
_VERSION = 1
_BATCH_TOKENS = 2048
_NOT_LATIN = regex.compile(r"(?:[^\P{L}\p{Latin}]\p{M}*)+")
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "lasttoken": "last"}


class HubEmbedder(CachingEmbedder):
    """Embeds in this process. A text longer than the model's window is read in windows, whose vectors are averaged."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._english = default = name in (DEFAULT, _EXPORT)
        files = _Files(_EXPORT, _EXPORT_COMMIT) if default else _Files(name)
        self._tokenizer = read_tokenizer(files.need("tokenizer.json"))
        self._unknown = {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        marked = self._tokenizer.encode("a")
        first, end = marked.special_tokens_mask.index(0), len(marked) - marked.special_tokens_mask[::-1].index(0)
        self._opening, self._closing = marked.ids[:first], marked.ids[end:]
        window, self._pooling = (_EXPORT_WINDOW, "mean") if default else _settings(files)
        self._room = window - len(self._opening) - len(self._closing)
        export = files.need("onnx/model.onnx") if default else files.find("onnx/model.onnx") or files.find("model.onnx")
        if export and not default:
            # Large weights lie beside the export.
            files.find("onnx/model.onnx_data" if export.parent.name == "onnx" else "model.onnx_data")
        self._encode = _onnx(export) if export else _torch(name)
        self._running = threading.Lock()
        if export:
            self.identity = repr((_VERSION, str(export.resolve()), export.stat().st_mtime_ns, window, self._pooling))

    def compute(self, texts: Sequence[str]) -> list[Vectors]:
        encodings = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        windows = [list(self._windows(encoding.ids)) for encoding in encodings]
        vectors = self._pool({window for parts in windows for window in parts})
        rows = []
        for text, encoding, parts in zip(texts, encodings, windows, strict=True):
            row = combine([vectors[part] for part in parts], [len(part) + 1e-9 for part in parts])
            spans = zip(encoding.ids, encoding.offsets, strict=True)
            unknown = [text[start:end] for token, (start, end) in spans if token in self._unknown]
            # To an English model, any two replies in Thai or Nepali are much the same.
            unread = " ".join((_NOT_LATIN.findall(text) if self._english else None) or unknown)
            share = min(1.0, len(unread) / len(text))
            rows.append(combine([row, _spelling(unread, len(row))], [1 - share, share]) if unread else row)
        return rows

    def _windows(self, ids: list[int]) -> Iterator[tuple[int, ...]]:
        count = max(1, -(-len(ids) // self._room))
        for part in range(count):
            yield tuple(ids[len(ids) * part // count : len(ids) * (part + 1) // count])

    def _pool(self, windows: set[tuple[int, ...]]) -> dict[tuple[int, ...], Vectors]:
        vectors = {}
        waiting = sorted(windows, key=lambda window: (-len(window), window))
        start = 0
        while start < len(waiting):
            width = len(self._opening) + len(waiting[start]) + len(self._closing) or 1
            batch = waiting[start : start + max(1, _BATCH_TOKENS // width)]
            start += len(batch)
            ids, mask = np.zeros((2, len(batch), width), dtype=np.int64)
            for row, window in enumerate(batch):
                tokens = [*self._opening, *window, *self._closing] or [0]
                ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
            with self._running:
                states = self._encode(ids, mask)
            for window, state, length in zip(batch, states, mask.sum(axis=1), strict=True):
                kept = {"mean": state[:length], "cls": state[:1], "last": state[length - 1 : length]}[self._pooling]
                vectors[window] = kept.mean(axis=0)
        return vectors


class _Files:
    """A model's files, in a folder or on the hub."""

    def __init__(self, name: str, commit: str | None = None) -> None:
        self.name = name
        self._commit = commit

    def find(self, file: str) -> Path | None:
        return find_file(self.name, file, self._commit)

    def need(self, file: str) -> Path:
        if found := self.find(file):
            return found
        raise InputError(
            f"The embedder {self.name} could not be loaded: no {file} was found. Check the name and the connection, "
            "or give --embedder a folder or an endpoint."
        )

    def json(self, file: str) -> Any:
        path = self.find(file)
        try:
            return json.loads(path.read_text(encoding="utf-8")) if path else {}
        except ValueError:
            raise InputError(f"The embedder's file {path} is not JSON. Download the model again.") from None


def _settings(files: _Files) -> tuple[int, str]:
    """Read the model's window and its kind of pooling from the files that sentence-transformers writes."""
    steps = {module["type"].rpartition(".")[2] for module in files.json("modules.json")}
    pooling = files.json("1_Pooling/config.json")
    modes = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if "pooling_mode_" in key and on]
    modes = modes or [str(pooling.get("pooling_mode", "mean"))]
    mode = _POOLINGS.get(modes[0], modes[0])
    if steps - {"Transformer", "Pooling", "Normalize"} or len(modes) > 1 or mode not in _POOLINGS.values():
        raise InputError(
            f"The embedder {files.name} needs more than mean, first-token or last-token pooling. "
            "Serve it, and give --embedder openai/NAME@URL."
        )
    # Some architectures keep two of their positions for padding.
    positions = files.json("config.json").get("max_position_embeddings", 514) - 2
    return min(files.json("sentence_bert_config.json").get("max_seq_length") or positions, 512), mode


def _onnx(path: Path) -> Encoder:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    # Idle threads that spin would slow a local model down.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no common base.
        raise InputError(f"ONNX Runtime cannot load {path} ({type(error).__name__}). Download it again.") from None
    names = [node.name for node in session.get_inputs()]

    def encode(ids: Ids, mask: Ids) -> Vectors:
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        inputs["position_ids"] = (mask.cumsum(axis=1) - 1).astype(np.int64)
        if unknown := [name for name in names if name not in inputs]:
            raise InputError(f"{path} is not a sentence encoder: it wants the input {unknown[0]}.")
        return np.asarray(session.run(None, {name: inputs[name] for name in names})[0], dtype=np.float32)

    return encode


def _torch(name: str) -> Encoder:
    from longreach.models.local.checkpoints import first_line, import_transformers
    from longreach.models.local.no_hub_code import LOADING

    transformers = import_transformers()
    import torch

    try:
        model = transformers.AutoModel.from_pretrained(os.path.expanduser(name), **LOADING).eval()  # noqa: PTH111
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise InputError(f"The embedder {name} could not be loaded: {first_line(error)}") from None

    def encode(ids: Ids, mask: Ids) -> Vectors:
        with torch.inference_mode():
            states = model(input_ids=torch.from_numpy(ids), attention_mask=torch.from_numpy(mask)).last_hidden_state
        return np.asarray(states.float().numpy())

    return encode


def _spelling(text: str, size: int) -> Vectors:
    """Hashed pairs of characters: alike for texts that are spelled alike."""
    vector = np.zeros(size, dtype=np.float32)
    padded = f" {text} "
    for start in range(len(padded) - 1):
        code = zlib.crc32(padded[start : start + 2].encode())
        vector[(code >> 1) % size] += 1 if code & 1 else -1
    return vector
