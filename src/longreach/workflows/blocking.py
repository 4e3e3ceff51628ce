"""Runs a workflow from plain code, also inside a notebook's event loop."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from longreach.functions.lent_thread import run_apart, serve

T = TypeVar("T")


def block_on(work: Coroutine[Any, Any, T], *, calls_functions: bool = True) -> T:
    """Work that `calls_functions` of the user's leaves this thread to them. Other work keeps it, for plug-ins' code."""
    if calls_functions or asyncio._get_running_loop():
        return serve(work)
    return run_apart(work)
