"""The default folder of a search, which its command needs before it starts, to find the budget stored there."""

import re
from pathlib import Path

from longreach.core.listener import Listener
from longreach.core.seeds import stable_hash
from longreach.engine.session import Session
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models
from longreach.workflows.questions.orders import order_for_run

#: Questions to write where documents come without any. A bound takes more than a grid's default gives.
_QUESTIONS = 60


def as_search(study: Study, kind: str) -> Study:
    """Reduce a study's grid to its baseline, to which a search adds lengths. `kind` is the command's name."""
    # The title keeps the default folder apart from that of a grid on the same task.
    title = study.title or next(study.grids()).task[0]
    title = title if title.startswith(kind) else f"{kind} {title}"
    return study.with_(lengths=["0"], title=title, samples=study.samples or _QUESTIONS)


def search_folder(study: Study, kind: str, out: Path | None, listener: Listener) -> Path | None:
    """Return `out`, or else a folder named for the study and its first model; None where no model is named."""
    study, models = as_search(study, kind), resolve_models(study).model
    if out or not models:
        return out
    order = order_for_run(study, None, listener)
    shared = order.folder if order else Session(study).folder
    name = re.sub(r"[^\w.]+", "-", models[0].lower().rpartition("/")[2])[:40].strip("-.")
    suffix = f"{stable_hash(shared.name, models[0]) % 16**6:06x}"
    return shared.with_name(f"{shared.name.rpartition('-')[0]}-{name}-{suffix}")
