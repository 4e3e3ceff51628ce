"""A user's own retriever: a function from a question to chunks of text, the best first."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import Any

from longreach.core.calls import Reply, Steps, compute
from longreach.core.errors import InputError
from longreach.functions.returned_values import described, text_of
from longreach.functions.user_function import FunctionFailed, Returned, UserFunction
from longreach.prompts.corpus import Chunk, Corpus
from longreach.sources.secrets.gate import Gate

_OFFERED = {
    **dict.fromkeys(("question", "query", "input"), "question"),
    **dict.fromkeys(("documents", "docs"), "documents"),
    "chunks": "chunks",
    **dict.fromkeys(("k", "top_k"), "k"),
}
_EXAMPLE = "def search(question, documents, k)"


class OwnRetriever:
    def __init__(self, name: str, timeout: float | None, gate: Gate) -> None:
        """What the function returns passes `gate`, since its index holds the documents as they are."""
        self._gate = gate
        self._function = function = UserFunction(name, _OFFERED, _EXAMPLE, timeout)
        if "question" not in function.takes:
            raise InputError(f"The retriever {function.name} must take the question. Write it as {_EXAMPLE}.")
        #: Whether the function is given no text, and so searches an index that the user has built.
        self.has_own_index = not function.takes & {"documents", "chunks"}

    def search(
        self, question: str, corpus: Corpus, chunking: tuple[int, int], k: int
    ) -> Steps[tuple[list[Chunk], float] | Reply]:
        """Return the best `k` chunks and the function's seconds, or a reply with the reason for which it failed."""
        chunks, arguments = corpus.chunks(*chunking), dict[str, Any](question=question, k=k)
        if not self.has_own_index:
            arguments |= {"documents": list(corpus.headed_texts), "chunks": list(chunks.headed_texts)}

        async def work() -> Returned[list[str]] | Reply:
            try:
                return await self._function.call(arguments, lambda v: self._read(v, arguments, k))
            except FunctionFailed as error:
                return Reply(failure="error", reason=str(error))

        # An estimate must not run the function, which may itself pay for calls.
        found = yield from compute(work, [chunks[number].text for number in range(min(k, len(chunks)))])
        if isinstance(found, Reply):
            return found
        texts, seconds = found
        return [corpus.locate(text) for text in texts if text.strip()], seconds

    def _read(self, result: Any, arguments: Mapping[str, Any], k: int) -> list[str]:
        given: Sequence[str] = arguments.get("chunks" if "chunks" in self._function.takes else "documents", ())
        if isinstance(result, str | Mapping) or not isinstance(result, Iterable):
            raise self._unusable(described(result))
        texts = []
        for item in islice(result, k):
            item = item[0] if isinstance(item, tuple) and item else item  # A document with its score.
            numbered = isinstance(item, Integral) and not self.has_own_index and 0 <= int(item) < len(given)
            if (text := given[int(item)] if numbered else text_of(item)) is None:
                raise self._unusable(f"a list that holds {described(item)}")
            texts.append(self._gate.masked(text.encode(errors="replace").decode()))
        return texts

    def _unusable(self, returned: str) -> FunctionFailed:
        return FunctionFailed(
            f"{self._function.name} returned {returned}. It must return a list of texts, the best first"
        )
