"""The two pre-training data sets of Lost in the Distance: the same shards that its authors read."""

from collections.abc import Iterable

from longreach.fillers.base import filler
from longreach.sources.corpora import local_copy
from longreach.sources.pretraining import hub_texts, shard_texts
from longreach.sources.wrapping import in_blocks


@filler("fineweb")
def fineweb() -> Iterable[str]:
    """Web pages from FineWeb: about 10M tokens. Downloaded on first use; needs the extra `parquet`."""
    return _first_texts("fineweb", "HuggingFaceFW/fineweb/sample/10BT/001_00000.parquet")


@filler("redpajama")
def redpajama() -> Iterable[str]:
    """Web pages from RedPajama-V2: about 10M tokens. Downloaded on first use."""
    return _first_texts("redpajama", "togethercomputer/RedPajama-Data-V2/sample/documents/2023-06/0000/en_head.json.gz")


def _first_texts(name: str, shard: str) -> Iterable[str]:
    copies = [path for suffix in (".jsonl", ".jsonl.gz", ".parquet") if (path := local_copy(name + suffix))]
    return in_blocks(shard_texts(copies[:1]) if copies else hub_texts(f"hf://datasets/{shard}"))
