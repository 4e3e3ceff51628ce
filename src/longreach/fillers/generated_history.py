"""Seeded exchanges of a coding agent and of a chat, for users who have no logs.

Their numbers have at most four digits and their names join two nouns, so nothing in them can pass for a planted fact.
"""

import json
from collections.abc import Callable, Iterator
from random import Random

from longreach.core.turns import Message, Tool, ToolCall
from longreach.fillers.synthetic import pick, scene
from longreach.fillers.vocabulary import NOUNS, split_words


def _tool(name: str, description: str, *arguments: str) -> Tool:
    properties = {argument: {"type": "string"} for argument in arguments}
    return Tool.of(name, description, {"type": "object", "properties": properties, "required": list(arguments)})


TOOLS = (
    _tool("read_file", "Read a file of the project.", "path"),
    _tool("search", "Search the project's files for a text.", "text"),
    _tool("edit_file", "Replace one text in a file with another.", "path", "old", "new"),
    _tool("run_command", "Run a shell command and return its output.", "command"),
)

_VERBS = split_words("load parse merge render fetch store check count sort split send clean build resolve")
_REQUESTS = (
    "The tests of {module} fail since this morning. Can you find out why?",
    "Please make {function} handle an empty list.",
    "Where is {function} used? I would like to rename it.",
    "{function} in {path} is slow on large inputs. Have a look.",
    "Add logging to {path}, and check that nothing breaks.",
    "Review {path} and tidy up whatever needs it.",
)
_REMARKS = ("", "", "", "Let me look at {path}.", "I will check where {function} is used.", "Now the next part.")
_REPORTS = (
    "I changed {function} in {path}. It now returns early when there is nothing to do.",
    "The cause was in {path}: {function} assumed that its input was sorted. I have mended that.",
    "{function} is called from {number} places, all of them in {module}. None of them needed a change.",
    "I looked through {module} and simplified {function}. Its behaviour is the same as before.",
)
_ASKS = (
    "Tell me a short story with a {noun} somewhere in it.",
    "I am writing a novel. Give me a scene to follow the one about the {noun}.",
    "That was good. Try another, in a different town.",
    "Can you draft a paragraph that I could read aloud in {number} seconds?",
    "Write something calmer this time, and leave out the {noun}.",
)


def agent_exchange(rng: Random) -> Iterator[Message]:
    """Yield a request, a few rounds of tool calls with their results, and the agent's report."""
    module = pick(rng, NOUNS)
    names = {"module": module, "path": _path(rng, module), "function": _function(rng), "number": _number(rng, 2, 20)}
    yield Message("user", pick(rng, _REQUESTS).format(**names))
    for _ in range(_number(rng, 1, 7)):
        made = [pick(rng, _ACTIONS)(rng, module) for _ in range(pick(rng, (1, 1, 1, 1, 2, 3)))]
        yield Message("assistant", pick(rng, _REMARKS).format(**names), tuple(call for call, _ in made))
        yield from (Message("tool", result) for _, result in made)
    yield Message("assistant", pick(rng, _REPORTS).format(**names))


def chat_exchange(rng: Random) -> Iterator[Message]:
    yield Message("user", pick(rng, _ASKS).format(noun=pick(rng, NOUNS), number=_number(rng, 20, 90)))
    yield Message("assistant", "\n\n".join(" ".join(scene(rng)) for _ in range(_number(rng, 1, 3))))


def _read(rng: Random, module: str) -> tuple[ToolCall, str]:
    functions = (
        f"def {_function(rng)}({(items := pick(rng, NOUNS))}s, limit={_number(rng, 2, 500)}):\n"
        + "".join(f"    {_statement(rng, items)}\n" for _ in range(_number(rng, 1, 5)))
        + f"    return {items}s\n"
        for _ in range(_number(rng, 1, 6))
    )
    return ToolCall.of("read_file", {"path": _path(rng, module)}), "\n".join(functions)


def _search(rng: Random, module: str) -> tuple[ToolCall, str]:
    name = _function(rng)
    found = [{"path": _path(rng, module), "line": _number(rng, 1, 900)} for _ in range(_number(rng, 1, 7))]
    return ToolCall.of("search", {"text": name}), json.dumps({"text": name, "matches": found})


def _edit(rng: Random, module: str) -> tuple[ToolCall, str]:
    path, items = _path(rng, module), pick(rng, NOUNS)
    arguments = {"path": path, "old": _statement(rng, items), "new": _statement(rng, items)}
    return ToolCall.of("edit_file", arguments), f"Replaced one match in {path}, at line {_number(rng, 1, 900)}."


def _test(rng: Random, module: str) -> tuple[ToolCall, str]:
    outcomes = [pick(rng, ("PASSED",) * 7 + ("FAILED",)) for _ in range(_number(rng, 2, 12))]
    lines = [f"tests/test_{module}.py::test_{_function(rng)} {outcome}" for outcome in outcomes]
    summary = f"{outcomes.count('PASSED')} of {len(outcomes)} passed in {_number(rng, 10, 900) / 100} s"
    return ToolCall.of("run_command", {"command": f"pytest -v tests/test_{module}.py"}), "\n".join([*lines, summary])


_ACTIONS: tuple[Callable[[Random, str], tuple[ToolCall, str]], ...] = (_read, _read, _search, _edit, _test)


def _statement(rng: Random, items: str) -> str:
    return pick(
        rng,
        (
            f"{items}s = {_function(rng)}({items}s)",
            f"{items}s = [item for item in {items}s if item.{pick(rng, NOUNS)} > {_number(rng, 0, 100)}]",
            f'log.debug("{pick(rng, _VERBS)} %d {items}s", len({items}s))',
            f"{items}s.sort(key=lambda item: item.{pick(rng, NOUNS)})",
        ),
    )


def _path(rng: Random, module: str) -> str:
    return f"src/{module}/{pick(rng, NOUNS)}_{pick(rng, NOUNS)}.py"


def _function(rng: Random) -> str:
    return f"{pick(rng, _VERBS)}_{pick(rng, NOUNS)}"


def _number(rng: Random, low: int, high: int) -> int:
    return pick(rng, range(low, high))
