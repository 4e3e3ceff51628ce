"""Calls a user's function, plain or async, so that its errors and hangs cost one trial and no more."""

import asyncio
import inspect
import os
import re
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from longreach.core.errors import InputError, RunStopped
from longreach.core.plugins import chosen_folder
from longreach.core.warnings import warn
from longreach.functions import attempts
from longreach.functions.attempts import Attempt, CallEnding
from longreach.functions.fingerprint import is_users_file
from longreach.functions.lent_thread import lent
from longreach.functions.naming import file_of, find, shown
from longreach.functions.workers import in_worker
from longreach.sources.secrets.gate import Gate
from longreach.sources.secrets.names import holds

T = TypeVar("T")

#: Seconds to wait for a function, unless the study says otherwise.
TIMEOUT = 300.0

_MOST_HANGS = 5
#: An error loses nothing by naming a variable in place of its value, so this is wider than the rules for documents.
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.I)
#: A hung function is interrupted so many times, this many seconds apart, since it may catch that and try again.
_INTERRUPTIONS, _BETWEEN_INTERRUPTIONS = 10, 0.3


class Returned(NamedTuple, Generic[T]):
    value: T
    #: The function's own time, without the wait for its turn.
    seconds: float


class FunctionFailed(Exception):
    """A user's function raised an error, hung, or returned something unusable. The message is one line."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(" ".join(_without_secrets(message).split()))
        self.trace = _without_secrets(trace)


class UserFunction:
    """A function that is given arguments by its parameters' names, in the thread that called longreach.

    `offered` maps each name that it may use to the argument's usual name, and `first` names an argument that it gets by
    position. `example` is a signature for messages. The calls of a plain function take turns; if they `may_overlap`,
    they move to worker threads as soon as two are asked for at once.
    """

    def __init__(
        self,
        name: str,
        offered: Mapping[str, str],
        example: str,
        timeout: float | None = None,
        *,
        first: str | None = None,
        may_overlap: bool = False,
    ) -> None:
        self.name = shown(name)
        self._function = find(name)
        self._timeout = timeout or TIMEOUT
        self._first = first
        self._parameters = _parameters(self._function, self.name, offered, example, after_first=first is not None)
        #: The usual names of the arguments that the function takes.
        self.takes = {usual for _, usual in self._parameters}
        self.is_async = any(
            inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each)
            for each in (self._function, type(self._function).__call__)
        )
        self._turn = nullcontext() if may_overlap or self.is_async else asyncio.Lock()
        self._folder = chosen_folder(file) if (file := file_of(name)) else None
        self._open_calls, self._overlaps = 0, False
        self._hangs = 0
        self._logged: set[str] = set()

    async def call(self, arguments: Mapping[str, Any], read: Callable[[Any], T]) -> Returned[T]:
        """Return what `read` makes of the function's result. Raises `FunctionFailed`."""
        began = 0.0

        def invoke() -> Any:
            nonlocal began
            began = time.monotonic()
            return self._invoke(arguments)

        def invoke_and_read() -> Any:  # A result may be lazy, as a cursor is, and so is read in its own thread.
            result = invoke()
            if _is_pending(result):
                return result
            return read(list(result) if inspect.isgenerator(result) else result)

        async def invoke_later(start: Callable[[], Any]) -> Any:
            result = start()
            return read([piece async for piece in result] if inspect.isasyncgen(result) else await result)

        async with self._turn:
            if self.is_async:
                value, error = await self._on_loop(Attempt(partial(invoke_later, invoke)))
            else:
                value, error = await self._in_thread(Attempt(invoke_and_read))
                if _is_pending(pending := value):
                    value, error = await self._on_loop(Attempt(partial(invoke_later, lambda: pending)))
        self._hangs = 0
        if isinstance(error, FunctionFailed):
            raise error
        if error:
            raise self._raised(error)
        return Returned(value, round(time.monotonic() - began, 3))

    def _invoke(self, arguments: Mapping[str, Any]) -> Any:
        if folder := self._folder:
            self._folder = None
            os.chdir(folder)
        given = [(parameter, arguments[usual]) for parameter, usual in self._parameters]
        by_position = [arguments[self._first]] if self._first else []
        by_position += [value for p, value in given if p.kind is p.POSITIONAL_ONLY]
        return self._function(*by_position, **{p.name: value for p, value in given if p.kind is not p.POSITIONAL_ONLY})

    async def _in_thread(self, attempt: Attempt) -> CallEnding:
        caller = lent.get()
        self._open_calls += 1
        self._overlaps = self._overlaps or self._open_calls > 1
        try:
            if caller and not self._overlaps:
                async with caller.turn:
                    if caller.last is None or caller.last.done():
                        caller.last = attempt.outcome
                        caller.submit(attempt.run)
                        return await self._in_time(attempt)
            in_worker(partial((caller.context.copy() if caller else copy_context()).run, attempt.run))
            return await self._in_time(attempt)
        finally:
            self._open_calls -= 1

    async def _on_loop(self, attempt: Attempt) -> CallEnding:
        caller = lent.get()
        running = caller.start(attempt.run_async()) if caller else asyncio.create_task(attempt.run_async())
        try:
            return await self._in_time(attempt)
        finally:
            running.cancel()

    async def _in_time(self, attempt: Attempt) -> CallEnding:
        outcome = asyncio.wrap_future(attempt.outcome)
        try:
            if (await asyncio.wait([outcome], timeout=self._timeout))[0]:
                return outcome.result()
            attempt.outcome.cancel()  # If it has not begun, it never does.
            failure = self._hung(attempt.stack())
            for _ in range(_INTERRUPTIONS):
                if attempt.interrupt():
                    await asyncio.wait([outcome], timeout=_BETWEEN_INTERRUPTIONS)
            if (caller := lent.get()) and caller.last is attempt.outcome and not attempt.outcome.done():
                warn(
                    f"{self.name} cannot be interrupted. The other trials go on in another thread and are stored, "
                    "but this command ends only when that call returns."
                )
            raise failure
        finally:
            outcome.cancel()
            if not attempt.outcome.cancel() and not attempt.outcome.done():  # The run has stopped waiting for it.
                attempt.interrupt()

    def _raised(self, error: BaseException) -> FunctionFailed:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = _without_ours(report.stack)
        place, said = _place(report.stack), _without_secrets(str(error))[:300]
        if self._overlaps and "thread" in str(error):
            said = f"{said.rstrip('.')}. Without --concurrency it is called in your own thread"
        raised = f"{self.name} raised {type(error).__name__}{place}"
        return self._told(f"{raised}: {said}" if said else raised, "".join(report.format()), place)

    def _hung(self, stack: traceback.StackSummary) -> Exception:
        self._hangs += 1
        late = f"{self.name} did not return within {self._timeout:g} s"
        if self._hangs >= _MOST_HANGS:
            return RunStopped(f"{late}, {_MOST_HANGS} times in a row. If it is only slow, raise --timeout.")
        stack[:] = _without_ours(stack)
        trace = "".join(["It was last seen at:\n", *stack.format()]) if stack else ""
        return self._told(f"{late}{_place(stack)}; --timeout sets that limit", trace, "hang")

    def _told(self, message: str, trace: str, kind: str) -> FunctionFailed:
        """Make the error, and show the traceback of the first error of each kind at once."""
        failure = FunctionFailed(message, trace)
        if kind not in self._logged:
            self._logged.add(kind)
            warn("\n".join([str(failure), *failure.trace.splitlines()]))
        return failure


def _parameters(
    function: Callable[..., Any], name: str, offered: Mapping[str, str], example: str, *, after_first: bool
) -> list[tuple[inspect.Parameter, str]]:
    """Pair each parameter that will be given a value with the usual name of that value."""
    try:
        parameters = list(inspect.signature(function).parameters.values())[1 if after_first else 0 :]
    except (TypeError, ValueError):
        raise InputError(f"The parameters of {name} cannot be read. Wrap it in a function such as {example}.") from None
    fixed = getattr(function, "keywords", {})  # Those that `functools.partial` has set.
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in fixed]
    for parameter in named:
        if parameter.name not in offered and parameter.default is parameter.empty:
            raise InputError(
                f"{name} has the parameter {parameter.name!r}, which longreach cannot fill. Write it as {example}. "
                f"The names that can be filled are {', '.join(dict.fromkeys(offered.values()))}."
            )
    return [(parameter, offered[parameter.name]) for parameter in named if parameter.name in offered]


def _is_pending(result: Any) -> bool:
    return inspect.isawaitable(result) or inspect.isasyncgen(result)


def _without_ours(stack: Sequence[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    return [frame for frame in stack if frame.filename not in (__file__, attempts.__file__)]


def _place(stack: Sequence[traceback.FrameSummary]) -> str:
    """Name the innermost line of the user's own code."""
    own = [frame for frame in stack if is_users_file(frame.filename)]
    return f" in {own[-1].name} ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


def _without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and (holds(name) or _SECRET_VARIABLE.search(name)) and name not in ("PWD", "OLDPWD"):
            text = text.replace(value, f"${name}")
    return Gate().masked(text[-20_000:])
