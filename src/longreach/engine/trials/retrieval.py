"""Gives strategies what a study supplies: the user's retriever and compactors, and the whole collection."""

from longreach.core.errors import InputError
from longreach.functions.fingerprint import fingerprint
from longreach.functions.user_function import UserFunction
from longreach.prompts.corpus import Corpus
from longreach.store.identity import claim_source
from longreach.store.run import Store
from longreach.strategies.base import Strategy, strategies
from longreach.strategies.naming import make_strategy
from longreach.strategies.own_compactor import OwnCompactor
from longreach.strategies.own_retriever import OwnRetriever
from longreach.strategies.retrieve import Retrieve
from longreach.study.plan import Plan
from longreach.tasks.base import Task
from longreach.tasks.documents.qa import DocQA

# The other tasks on documents withhold some of them, or make them up.
_ON_WHOLE_COLLECTION = ("doc-qa", "doc-multi", "doc-cite")
_SUBJECT = "the retriever"


class Retrieval:
    """Refuses a retriever or a scope that the study's tasks cannot use, before any call is made."""

    def __init__(self, plan: Plan, store: Store) -> None:
        study, grids = plan.study, plan.grids
        self._name = study.retriever
        self._gate = plan.materials.gate()
        self._retriever = OwnRetriever(study.retriever, study.timeout, self._gate) if study.retriever else None
        self._compactors: dict[str, UserFunction] = {}
        self._timeout, self._concurrent = study.timeout, (study.concurrency or 1) > 1
        self._usual_scope = store.manifest.retrieval_scope.get()
        named = [(name, grid.setup.task) for grid in grids for name in grid.strategies]
        self._ranks = any(follows_the_study(name) for name, _ in named)
        if self._retriever and not self._ranks:
            raise InputError("--retriever serves the strategy retrieve; add it, as in --strategy retrieve:4,8,16.")
        for name, task in named:
            self.strategy(name, task)

    def strategy(self, name: str, task: Task) -> Strategy:
        made = make_strategy(name)
        if isinstance(made, Retrieve):
            as_asked = isinstance(task, DocQA) and task.name in _ON_WHOLE_COLLECTION and task.arrangement != "swim"
            whole = made.searches_collection(self._retriever, by_default=as_asked and self._usual_scope == "collection")
            made.bind(self._retriever, self._collection(task) if whole else None)
        elif isinstance(made, OwnCompactor):
            made.bind(self._compactors, self._timeout, may_overlap=self._concurrent)
        return made

    def claim(self, store: Store) -> None:
        """Keep a run from mixing the results of two retrievers under one strategy's name."""
        if self._name or (self._ranks and f"the source of {_SUBJECT}" in store.manifest.identity.get()):
            scored = {trial.condition.strategy for trial in store.trials.all() if trial.status == "scored"}
            source = fingerprint(self._name) if self._name else "built-in"
            claim_source(store, _SUBJECT, source, used=any(map(follows_the_study, scored)))

    def _collection(self, task: Task) -> Corpus:
        if not isinstance(task, DocQA) or task.name not in _ON_WHOLE_COLLECTION:
            cause = "A retriever that takes no `documents`" if self._retriever else "retrieve:scope=collection"
            raise InputError(
                f"{cause} searches your own collection, which does not hold the evidence of {task.name}. "
                f"Use it with {' or '.join(_ON_WHOLE_COLLECTION)}."
            )
        if self._retriever:
            if task.docs in task.study_materials.forgotten_secrets:
                raise InputError(
                    f"To mask what the retriever finds, the run needs the files of {task.docs} as they were. "
                    "Restore them or give their new path with --docs, or start a new run."
                )
            self._gate.learn_from(task.library.collection.gate)
        return task.corpus


def follows_the_study(strategy: str) -> bool:
    """Tell whether a strategy ranks with the study's retriever, where there is one."""
    name = strategy.partition(":")[0]
    return name in strategies and issubclass(strategies.get(name), Retrieve) and ":by=" not in strategy
