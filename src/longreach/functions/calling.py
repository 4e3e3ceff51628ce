"""Calls a user's function, plain or async, so that its errors and hangs cost one trial and no more."""

import asyncio
import inspect
import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError, RunStopped
from longreach.functions.fingerprint import is_users_file
from longreach.functions.naming import find, shown
from longreach.sources.secrets.gate import Gate

#: Seconds to wait for a function, unless the study says otherwise.
TIMEOUT = 300.0
#: Set where the user awaits longreach, so that their coroutines run on their own event loop.
on_users_loop = ContextVar("on_users_loop", default=False)

_MOST_HANGS = 5
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")


class FunctionFailed(Exception):
    """A user's function raised an error, hung, or returned something unusable. The message is one line."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(" ".join(_without_secrets(message).split()))
        self.trace = _without_secrets(trace)


class UserFunction:
    """A function that is given arguments by its parameters' names.

    `offered` maps each name that it may use to the argument's usual name. `example` is a signature for messages.
    """

    def __init__(self, name: str, offered: Mapping[str, str], example: str, timeout: float | None = None) -> None:
        self.name = shown(name)
        self._function = find(name)
        self._timeout = timeout or TIMEOUT
        self._parameters = _parameters(self._function, self.name, offered, example)
        #: The usual names of the arguments that the function takes.
        self.takes = {usual for _, usual in self._parameters}
        self.is_async = any(map(inspect.iscoroutinefunction, (self._function, type(self._function).__call__)))
        self._hangs = 0
        self._logged: set[str] = set()

    async def call(self, arguments: Mapping[str, Any], read: Callable[[Any], Any]) -> Any:
        """Return what `read` makes of the function's result. Raises `FunctionFailed`."""
        # The thread is a daemon, so that a hang cannot keep the process from ending.
        outcome: Future[Any] = Future()
        loop = asyncio.get_running_loop() if on_users_loop.get() else _background_loop()
        awaited: list[Future[Any]] = []

        def work() -> None:
            outcome.set_running_or_notify_cancel()
            try:
                result = self._invoke(arguments)
                if inspect.isawaitable(result) or inspect.isasyncgen(result):
                    awaited.append(asyncio.run_coroutine_threadsafe(_finished(result), loop))
                    result, error = awaited[0].result()
                    if error:
                        raise error
                outcome.set_result((read(list(result) if inspect.isgenerator(result) else result), None))
            except BaseException as error:
                outcome.set_result((None, error))

        thread = threading.Thread(target=copy_context().run, args=(work,), daemon=True, name=self.name)
        thread.start()
        try:
            result, error = await asyncio.wait_for(asyncio.wrap_future(outcome), self._timeout)
        except TimeoutError:
            raise self._hung(thread) from None
        finally:
            for coroutine in awaited:
                coroutine.cancel()
        self._hangs = 0
        if isinstance(error, KeyboardInterrupt | FunctionFailed):
            raise error
        if error:
            raise self._raised(error)
        return result

    def _invoke(self, arguments: Mapping[str, Any]) -> Any:
        given = [(parameter, arguments[usual]) for parameter, usual in self._parameters]
        by_name = {p.name: value for p, value in given if p.kind is not p.POSITIONAL_ONLY}
        return self._function(*(value for p, value in given if p.kind is p.POSITIONAL_ONLY), **by_name)

    def _raised(self, error: BaseException) -> FunctionFailed:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
        said = f"{type(error).__name__}{_place(report.stack)}: {_without_secrets(str(error))[:300]}".removesuffix(": ")
        return self._told(f"{self.name} raised {said}", "".join(report.format()), _place(report.stack))

    def _hung(self, thread: threading.Thread) -> Exception:
        self._hangs += 1
        late = f"{self.name} did not return within {self._timeout:g} s"
        if self._hangs >= _MOST_HANGS:
            return RunStopped(f"{late}, {_MOST_HANGS} times in a row. If it is only slow, raise --timeout.")
        frame = sys._current_frames().get(thread.ident or 0)
        stack = traceback.extract_stack(frame) if frame and not self.is_async else traceback.StackSummary()
        stack[:] = [step for step in stack if step.filename not in (__file__, threading.__file__)]
        trace = "".join(["It was last seen at:\n", *stack.format()]) if stack else ""
        return self._told(f"{late}{_place(stack)}; --timeout sets that limit", trace, "hang")

    def _told(self, message: str, trace: str, kind: str) -> FunctionFailed:
        """Make the error, and show the traceback of the first error of each kind at once."""
        failure = FunctionFailed(message, trace)
        if kind not in self._logged:
            self._logged.add(kind)
            logging.getLogger("longreach").warning(f"{failure}\n{failure.trace}".rstrip())
        return failure


def _parameters(
    function: Callable[..., Any], name: str, offered: Mapping[str, str], example: str
) -> list[tuple[inspect.Parameter, str]]:
    """Pair each parameter that will be given a value with the usual name of that value."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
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


async def _finished(result: Any) -> tuple[Any, BaseException | None]:
    """Await a coroutine or collect a stream. Its error is returned, since `SystemExit` would end the event loop."""
    try:
        return [piece async for piece in result] if inspect.isasyncgen(result) else await result, None
    except BaseException as error:
        return None, error


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    """Start the loop for users' coroutines. It outlives a run, as the clients that they keep expect."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="longreach functions").start()
    return loop


def _place(stack: Sequence[traceback.FrameSummary]) -> str:
    """Name the innermost line of the user's own code."""
    own = [frame for frame in stack if is_users_file(frame.filename)]
    return f" in {own[-1].name} ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


def _without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_VARIABLE.search(name.upper()):
            text = text.replace(value, f"${name}")
    return Gate().masked(text[-20_000:])
