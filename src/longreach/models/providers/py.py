"""A user's Python function as the model: `py/FILE.py:FUNCTION`, or the function itself in Python."""

import asyncio
from dataclasses import replace
from functools import cached_property
from typing import Any

from longreach.core.calls import Reply, Request, Usage
from longreach.core.errors import InputError, RunStopped
from longreach.core.turns import ToolCall, with_calls
from longreach.functions.fingerprint import fingerprint
from longreach.functions.returned_values import amount, described, field, text_of
from longreach.functions.user_function import FunctionFailed, UserFunction
from longreach.models.base import CallError, Model, ModelInfo, provider

_OFFERED = {
    **dict.fromkeys(("question", "query"), "question"),
    **dict.fromkeys(("documents", "docs"), "documents"),
    **dict.fromkeys(("messages", "input"), "messages"),
    **{name: name for name in ("context", "prompt", "system", "tools", "max_tokens", "temperature")},
}
_EXAMPLE = "def answer(question, documents), or def answer(messages)"
# A function that takes one of these is given the whole prompt, and so can also judge or write questions.
_WHOLE_PROMPT = {"messages", "prompt"}
_UNFINISHED = ("length", "max_tokens")


@provider("py")
class PythonFunction(Model):
    @cached_property
    def _function(self) -> UserFunction:
        function = UserFunction(self.spec.function_name, _OFFERED, _EXAMPLE, self.spec.timeout, may_overlap=True)
        if not (
            function.takes & _WHOLE_PROMPT
            or ("question" in function.takes and function.takes & {"documents", "context"})
        ):
            raise InputError(
                f"{function.name} must take the question and the text whose length is measured. Write it as {_EXAMPLE}."
            )
        return function

    def known(self) -> ModelInfo:
        return ModelInfo(local=True, pipeline=True, concurrency=1)

    async def open(self) -> ModelInfo:
        # A plain function stays in the user's thread, unless the study asks for several calls at once.
        concurrency = 8 if self._function.is_async else 1
        return replace(
            self.known(), concurrency=concurrency, source=await asyncio.to_thread(fingerprint, self.spec.function_name)
        )

    async def complete(self, request: Request) -> Reply:
        function = self._function
        if request.role != "subject" and not function.takes & _WHOLE_PROMPT:
            raise CallError("fatal", f"It cannot be the {request.role}, since it takes no `messages`; name a model.")
        try:
            returned = await function.call(_arguments(request, function.takes), self._read)
        except FunctionFailed as error:
            return Reply(error.trace, failure="error", reason=str(error))
        except RunStopped as stop:
            raise CallError("fatal", str(stop), billable=True) from None
        return replace(returned.value, seconds=returned.seconds)

    def _read(self, result: Any) -> Reply:
        choice = (field(result, "choices") or [result])[0]
        calls = [_tool_call(call) for call in field(field(choice, "message") or choice, "tool_calls") or ()]
        text = str(result) if type(result) in (int, float, bool) else text_of(result)
        if text is None and not calls:
            raise FunctionFailed(
                f"{self._function.name} returned {described(result)}. It must return text, or a dict with the key "
                "'text' and perhaps 'input_tokens', 'output_tokens' and 'cost'"
            )
        counts = amount(result, "input_tokens", "prompt_tokens"), amount(result, "output_tokens", "completion_tokens")
        finish = field(field(result, "response_metadata") or choice, "finish_reason", "stop_reason", "done_reason")
        return Reply(
            with_calls(text or "", calls) if calls else text or "",
            finished=finish not in _UNFINISHED,
            usage=Usage(*(None if count is None else round(count) for count in counts)),  # type: ignore[arg-type]
            cost=amount(result, "cost"),
        )


def _arguments(request: Request, wanted: set[str]) -> dict[str, Any]:
    messages = request.messages()
    if request.material:
        question, documents = request.material()
    else:  # In a conversation, the user's last message is the question, and each earlier message is a document.
        *documents, question = (message["content"] for message in messages if message["role"] != "system")
    return {
        "question": question,
        "documents": documents,
        "context": "\n\n".join(documents),
        "messages": messages,
        "prompt": "\n\n".join(filter(None, ["" if "system" in wanted else request.system, request.content])),
        "system": request.system,
        "tools": [tool.as_function() for tool in request.offered_tools],
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
    }


def _tool_call(call: Any) -> ToolCall:
    call = field(call, "function") or call
    return ToolCall.of(str(field(call, "name")), field(call, "arguments", "args") or {})
