"""The user's own functions that a study calls."""

from longreach.strategies.base import OWN_FUNCTION, swept
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models


def calls_functions(study: Study) -> bool:
    """Tell whether a model, a judge, a retriever or a compactor of the study is a function."""
    strategies = swept(name for part in study.grids() for name in part.strategy)
    if study.retriever or any(map(OWN_FUNCTION.fullmatch, strategies)):
        return True
    return any(spec.provider == "py" for spec in resolve_models(study).models.values())
