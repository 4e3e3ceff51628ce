"""A study's prompts and gold for other tools, made by the code that makes a run's."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from typing import Any

from longreach.calls.target import Calibration
from longreach.core.calls import Reply, Request
from longreach.core.listener import Listener
from longreach.core.problem import Problem
from longreach.core.results import Condition
from longreach.core.warnings import warn
from longreach.engine.session import Session
from longreach.models.base import Model, ModelInfo
from longreach.prompts.build import Builder, Prompt, TooLittleFiller, TooShort
from longreach.store.run import Store
from longreach.study.models import NO_MODEL
from longreach.study.plan import Plan
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer


class _NoModel(Model):
    """Stands where a study names no model. It has a tokenizer at most, and no chat template."""

    async def open(self) -> ModelInfo:
        return ModelInfo()

    async def complete(self, request: Request) -> Reply:
        raise NotImplementedError

    async def count(self, request: Request) -> int:
        counter = load_tokenizer(self.spec.tokenizer) if self.spec.tokenizer else Estimator()
        if request.is_conversation:
            return Builder(Meter(counter)).tokens(request)
        return round(sum(counter.count([request.system, request.content, request.prefill])))


async def build(plan: Plan, write: Callable[[dict[str, Any]], None], listener: Listener) -> int:
    """Give `write` a record for each of a grid's trials, and return their number. No model is asked for a reply."""
    ready = {NO_MODEL: _NoModel(spec)} if (spec := plan.models.specs.get(NO_MODEL)) else {}
    if ready and plan.study.tokenizer:
        listener.say("Lengths leave out a chat template. To count a model's own, give --model.")
    written, left_out = 0, Counter[str]()
    calibrations: dict[Condition, Calibration] = {}
    async with AsyncExitStack() as stack:
        store = stack.enter_context(Store.scratch())
        session = await stack.enter_async_context(Session(plan, store, listener, dry=True, embeds=True, ready=ready))
        total = sum(session.conditions.values())
        for done, (condition, number) in enumerate(session.grid()):
            listener.progress("Building", done, total)
            if condition not in calibrations and (calls := await session.rehearse(condition, number)):
                calibrations[condition] = calls[0].target.calibration
            prompt = _prompt(session, condition, number, calibrations.get(condition))
            if prompt is None:
                left_out[f"{condition.task} at {condition.length:,}"] += 1
                continue
            written += 1
            problem = session.setup(condition).problem(number)
            write(_record(written, condition, number, problem, prompt, calibrations[condition].trust != "exact"))
        listener.progress("Building", total, total)
    if estimated := [calibration for calibration in calibrations.values() if calibration.trust != "exact"]:
        warn(_why_estimated(estimated))
    if left_out:
        cases = ", ".join(f"{count:,} of {case}" for case, count in left_out.items())
        warn(f"Left out prompts that do not fit their length or the model's window: {cases}.")
    return written


def _why_estimated(calibrations: Sequence[Calibration]) -> str:
    if any(isinstance(calibration.builder.meter.counter, Estimator) for calibration in calibrations):
        return "Lengths are estimates. To count with a tokenizer, give --tokenizer alone, or --model hf/NAME."
    if any(calibration.trust == "guessed" for calibration in calibrations):
        return "Lengths are estimates: the text is counted, but only a call would show what the chat template adds."
    return "Lengths are estimates: the text is counted, but each chat template writes tools in its own way."


def _prompt(session: Session, condition: Condition, number: int, calibration: Calibration | None) -> Prompt | None:
    try:
        return session.prompter(condition).prompt(condition, number, calibration.builder) if calibration else None
    except (TooShort, TooLittleFiller):
        return None


def _record(
    line: int, condition: Condition, number: int, problem: Problem, prompt: Prompt, estimated: bool
) -> dict[str, Any]:
    """Inspect AI's sample. Each field has one type and is never null, since `datasets` fixes them from the start."""
    request = prompt.request
    return {
        "id": line,
        "input": request.messages(),
        **({"tools": [tool.as_function() for tool in request.offered_tools]} if request.offered_tools else {}),
        "target": list(problem.golds),
        "metadata": {
            "problem": number,
            "model": "" if condition.model == NO_MODEL else condition.model,
            "task": condition.task,
            "settings": json.dumps(dict(condition.settings), ensure_ascii=False),
            "filler": condition.filler or "",
            "layout": condition.layout or "",
            "length": condition.length,
            "prompt_tokens": prompt.tokens,
            "estimated": estimated,
            "positions": json.dumps(prompt.positions),
            "question": problem.question,
            "chance": float(problem.chance),
            "prefill": request.prefill,
            "max_tokens": request.max_tokens,
        },
    }
