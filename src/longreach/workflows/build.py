"""A study's prompts and gold for other tools, made by the code that makes a run's."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from longreach.calls.target import Calibration
from longreach.core.calls import Reply, Request
from longreach.core.lengths import parse_tokens
from longreach.core.listener import Listener
from longreach.core.problem import Problem
from longreach.core.results import DIRECT, Condition
from longreach.engine.session import Session
from longreach.models.base import Model, ModelInfo
from longreach.models.spec import ModelSpec
from longreach.prompts.build import Builder, Prompt, TooLittleFiller, TooShort
from longreach.study.definition import Study
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer
from longreach.workflows.questions.orders import announce

_NO_MODEL = "none/none"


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


async def build(study: Study, write: Callable[[dict[str, Any]], None], listener: Listener) -> int:
    """Give `write` a record for each `direct` trial, and return their number. No model is asked for a reply."""
    if any(name != DIRECT for part in study.grids() for name in part.strategy):
        listener.say("Only the prompts of `direct` are written: a remedy's own prompts depend on the model's replies.")
    if not study.model and study.tokenizer:
        listener.say("Lengths leave out a chat template. To count a model's own, give --model.")
    study = study.with_(strategy=[DIRECT], judge=None, budget=None, batch=False)
    announce(study, listener, searching=False)
    stand_in = None
    if not study.model:
        window = parse_tokens(study.context_window, "context window") if study.context_window else None
        stand_in = _NoModel(ModelSpec(model=_NO_MODEL, tokenizer=study.tokenizer, context_window=window))
        study = study.with_(tokenizer=None, context_window=None)
    written, left_out = 0, Counter[str]()
    calibrations: dict[Condition, Calibration] = {}
    # A folder that cannot exist, so that no earlier run of the study has a say.
    async with Session(study, Path(os.devnull) / "run", listener, dry=True, embeds=True, model=stand_in) as session:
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
        listener.warn(_why_estimated(estimated))
    if left_out:
        cases = ", ".join(f"{count:,} of {case}" for case, count in left_out.items())
        listener.warn(f"Left out prompts that do not fit their length or the model's window: {cases}.")
    return written


def _why_estimated(calibrations: Sequence[Calibration]) -> str:
    if any(isinstance(calibration.builder.meter.counter, Estimator) for calibration in calibrations):
        return "Lengths are estimates. To count with a tokenizer, give --tokenizer alone, or --model hf/NAME."
    if any(calibration.trust == "guessed" for calibration in calibrations):
        return "Lengths are estimates: the text is counted, but only a call would show what the chat template adds."
    return "Lengths are estimates: the text is counted, but each chat template writes tools in its own way."


def _prompt(session: Session, condition: Condition, number: int, calibration: Calibration | None) -> Prompt | None:
    try:
        return (
            session.prompter.prompt(session.setup(condition), condition, number, calibration.builder)
            if calibration
            else None
        )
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
            "model": "" if condition.model == _NO_MODEL else condition.model,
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
