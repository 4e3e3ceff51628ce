"""A redacted report holds none of the user's names, and all of the full report's figures."""

import base64
import html
import json
import random
import re
import string
import types
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints
from urllib.parse import unquote

import pytest
from pydantic import BaseModel
from report.made_runs import at, make_run, rate
from tasks.test_conformance import BUILT_IN, file_settings, files  # noqa: F401

import longreach
from longreach.core.results import MISPLACED, Trial
from longreach.fillers.base import fillers
from longreach.models.base import providers
from longreach.report.data.reading import read_runs
from longreach.report.data.redaction import Redactor
from longreach.report.html.page.repeat import to_toml
from longreach.store.conversations import Agent
from longreach.store.manifest import ManifestEntry
from longreach.store.run import Store
from longreach.strategies.base import strategies
from longreach.study.definition import Study
from longreach.tasks.base import tasks
from standin import Reader, http_error
from standin.faults import altered
from standin.firms import make_firms, save_rows
from standin.logs import write_firm_logs
from standin.repositories import make_repository

#: Every planted name holds this, and nothing of longreach's does.
MARK = "qzx"
#: What stands in a redacted report for a name.
NUMBERED = re.compile(
    r"compactor-\d+\.py:compact|plugin-\d+|RUN\d|run \d+|\b(?:published model|model|server|text|value|setting|slice|"
    r"strategy|metric|failure|activity|source|tag|folder|type|label|rule|problems of kind)( \d+\b(?![,.]\d|%))+"
)


@pytest.fixture
def name(request):
    """Gives a new marked name on each call."""
    rng = random.Random(request.node.name)
    return lambda: MARK + "".join(rng.choices(string.ascii_lowercase, k=3))


def script(page, identifier):
    return json.loads(re.search(rf'id="{identifier}">(.*?)</script>', page, re.S)[1])


def readings(page):
    """The page as it stands, and with each packing or encoding undone."""
    yield from (page, html.unescape(page), unquote(page), re.sub(r"<[^>]*>", "", page))
    yield from (script(page, "markdown").replace("\\", ""), *script(page, "data")["texts"])
    for packed in re.findall(r"[A-Za-z0-9+/]{24,}", page):
        yield base64.b64decode(packed[: len(packed) // 4 * 4]).decode("latin-1")


def leaks(page, *private):
    pattern = re.compile(rf".{{0,60}}(?:{'|'.join(map(re.escape, [MARK, '127.0.0.1', *private]))}).{{0,20}}", re.I)
    lowered = [text.lower() for text in (MARK, "127.0.0.1", *private)]
    return [pattern.search(text)[0] for text in readings(page) if any(word in text.lower() for word in lowered)]


def numbers(text):
    without_names = NUMBERED.sub("", re.sub(rf"[^\s<>(]*{MARK}[^\s<>=]*", "", html.unescape(text)))
    return re.findall(r"\d[\d.,]*\d|\d", without_names)


def figures(page):
    """The numbers of each row, sentence and mark of a chart, by section; and each condition's score and trials."""
    page = re.sub(r'<div class="panel warnings">.*?</div>|<dl>.*?</dl>', "", page, flags=re.S)
    found = {}
    for section, body in re.findall(r'<section id="([^"]+)"(.*?)</section>', page, re.S):
        if section not in ("inputs", "repeat"):
            # A reason is private text. A chart's layout follows its labels' widths, so only its words are compared.
            body = re.sub(r"<td>[^<]*</tr>", "</tr>", body) if section == "unscored" else body
            body = re.sub(r"<text[^>]*>[^<]*…[^<]*</text>", "", body)  # A shortened label holds parts of names.
            lines = re.split(r"</(?:tr|li|p|h1|figure)>", body)
            found[section] = [numbers(re.sub(r"<[^>]*>", " | ", line)) for line in lines]
    conditions = script(page, "data")["conditions"]
    return found | {"trials": [(c["score"], c["total"], [(t[:2], t[3]) for t in c["trials"]]) for c in conditions]}


def check(cli, *runs, private=()):
    """Return the redacted page of these runs, after comparing it with the full one."""
    for flags in (["--out", "full.html"], ["--redact", "--out", "redacted.html"]):
        done = cli("report", *runs, flags)
        assert done.status == 0, done.err
    full, redacted = (Path(file).read_text("utf-8") for file in ("full.html", "redacted.html"))
    assert leaks(full) and leaks(redacted, Path.cwd().name, *private) == []
    ours, theirs = figures(full), figures(redacted)
    assert list(ours) == list(theirs)
    for section, lines in ours.items():
        assert theirs[section] == lines, section
    return redacted


def finished(done):
    assert done.status == 0, done.err


def planted(annotation, name):
    """A value of this type with a marked name wherever it can hold a text; None where it can hold none."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in (str, Any, object):
        return name()
    if origin is Annotated:
        return planted(arguments[0], name)
    if origin in (Union, types.UnionType):
        return next(filter(None, (planted(argument, name) for argument in arguments)), None)
    if origin in (tuple, list):
        return (item := planted(arguments[0], name)) and [item]
    if origin is not None and len(arguments) == 2 and arguments[0] is str:
        return {name(): planted(arguments[1], name) or 0.5}
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        values = {key: planted(field.annotation, name) for key, field in annotation.model_fields.items()}
        return {key: value for key, value in values.items() if value}
    return None


def texts_in(value):
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set):
        return [text for item in value for text in texts_in(item)]
    return [str(value)]


@pytest.mark.parametrize("job", ["grid", "reach", "profile"])
def test_no_field_of_a_study_a_task_a_trial_or_the_manifest_is_shown(cli, name, job):
    """The fields come from the definitions, so a new one is planted too."""
    model, judge = f"azure/{name()}", f"hf/{name()}/{name()}"
    outcomes = {}
    for task in [*BUILT_IN, name()]:
        settings = (planted(tasks.get(task), name) if task in BUILT_IN else {}) | {name(): name()}
        axes = {"model": model, "task": task, "filler": name(), **settings}
        outcomes |= {at(0, **axes): rate(3, 3), at(900, strategy=f"tail:{name()}", **axes): [1.0, 0.0, name()]}
    texts = {key: planted(kind, name) for key, kind in get_type_hints(Trial).items() if key not in ("status", "slices")}
    study = planted(Study, name) | {name(): name()}
    notes = {
        "studies": [study],
        "job": None if job == "grid" else {"kind": job, name(): name()},
        "version": f"1.0+{name()}",
        "identity": {name(): {name(): name()}},
        "inputs": {"sentences": [name()], "left_out": [{"name": name(), "reason": name()}]},
        "warnings": [name()],
        "models": {model: {"window": 9_000, name(): name()}},
        "estimated": [model],
        "local_judges": {model: judge},
        "agents": {model: vars(Agent(name(), 10, None))},
    }
    texts = {key: value for key, value in texts.items() if value}
    run = make_run(Path(name()), outcomes, notes=notes, slices=lambda n: {f"{MARK}s": (f"{MARK}{n}",)}, **texts)
    with Store.write(run) as store:
        unset = (
            entry
            for key, entry in vars(store.manifest).items()
            if isinstance(entry, ManifestEntry) and key not in notes
        )
        for entry in (entry for entry in unset if entry.get() is None):
            entry.set(name())
    finished(cli("report", run, "--redact", "--out", "redacted.html"))
    assert leaks(Path("redacted.html").read_text("utf-8")) == []
    with Store.read(run) as store:  # Nor is any of it at hand for a page that shows more.
        assert [text for text in texts_in(read_runs([store], Redactor())) if MARK in text] == []


def test_a_field_that_nobody_has_allowed_keeps_its_default(tmp_path, monkeypatch):
    from longreach.report.data.redaction.records import AS_THEY_ARE

    @dataclass
    class LaterTrial(Trial):
        customer: str = ""

    monkeypatch.setitem(AS_THEY_ARE, LaterTrial, AS_THEY_ARE[Trial])
    with Store.read(make_run(tmp_path, {at(0): rate(1, 1)})) as store:
        [part] = read_runs([store])
    later = LaterTrial(1, at(0), 0, score=1.0, customer=MARK)
    [shown] = Redactor().parts([replace(part, trials=[later])])[0].trials
    assert (shown.score, shown.customer) == (1, "")


@pytest.mark.parametrize(
    ("model", "shown"),
    [
        *((model, True) for model in ("openai/gpt-5.1-mini", "anthropic/claude-sonnet-4-5-20250929", "azure/gpt-4o")),
        *((model, True) for model in ("hf/Qwen/Qwen3-30B-A3B-Instruct-2507", "ollama/llama3.1:8b-instruct-q4_K_M")),
        ("bedrock/us.anthropic.claude-opus-4-1-20250805-v1:0", True),
        ("hf/HuggingFaceTB/SmolLM2-135M-Instruct", True),
        *((model, False) for model in ("azure/acme-prod", "openai/ft:gpt-4o-mini:acme::a1", "hf/acme/Qwen3-8B")),
        *((model, False) for model in ("vllm/Qwen/Qwen3-8B-acme", "openai/gpt-4o@10.0.0.5:8000", "py/llama", "gpt-4")),
        *((model, False) for model in ("hf//opt/llama", "openai/gpt-4o-123456789012", "acme/gpt-4o")),
    ],
)
def test_only_a_well_known_models_name_is_shown(cli, model, shown):
    run = make_run(Path("run"), {at(0, model=model): rate(3, 3)}, served_by=model.partition("/")[2])
    page = longreach.load(run).report(redact=True).read_text("utf-8")
    assert f"<b>{model if shown else 'model 1'}</b>" in page and "acme" not in page and 'id="serving"' not in page


def test_the_recipe_keeps_a_built_in_tasks_numbers_and_no_answer(cli):
    study = {"task": ["needle"], "settings": {"keys": "1,4", "answer": "4821"}}
    page = html.unescape(check(cli, make_run(Path(MARK), {at(0): rate(3, 3)}, notes={"studies": [study]})))
    assert 'settings = { keys = "1,4", answer = "value 1" }' in page


def test_evidence_that_could_not_be_placed_sets_no_limit_in_either_report(cli, name):
    misplaced = [{"status": "skipped", "reason": MISPLACED}] * 30
    outcomes = {at(0): rate(30), at(1000): rate(30), at(4000): misplaced}
    assert "not taken whole" not in check(cli, make_run(Path(name()), outcomes))


def test_every_built_in_task_keeps_its_own_words(cli, standin, files, name):  # noqa: F811
    server = standin(**{name(): Reader(accuracy=lambda tokens: 0.6)})
    parts = [{"task": task, "settings": file_settings(task, files)} for task in BUILT_IN]
    parts.append({"task": "needle", "lengths": ["600"], "strategy": ["map-reduce", "medoid", "quote"]})
    parts.append({"task": "chat-recall", "lengths": ["2000"], "strategy": ["tail:50%", "summary", "repeat-rules"]})
    Path("all.toml").write_text(to_toml({**server.keys, "lengths": ["0"], "samples": 3, "parts": parts}), "utf-8")
    finished(cli("run", "all.toml", "--out", "run"))
    finished(cli("report", "run", "--redact"))
    page = Path("run/report-redacted.html").read_text("utf-8")
    assert leaks(page, str(files["docs"].parent)) == []
    assert re.findall(r"plugin-\d|\b(?:metric|setting|slice|strategy|failure|activity|role|status) \d", page) == []


def documents(name):
    """Write documents and questions under marked names, and return the folder and the flags for the questions."""
    folder, column = Path(name()), name()
    firms = make_firms(folder / (inner := name()), 40)
    (folder / f"{name()}.pdf").write_bytes(b"%PDF-1.4 broken")
    tags = [name() for _ in range(20)]
    rows = [firm.row | {"tags": [tags[n % 20]], "document": f"{inner}/{firm.path}"} for n, firm in enumerate(firms)]
    rows = [{column if key == "question" else key: value for key, value in row.items()} for row in rows]
    questions = save_rows(Path(f"{name()}.jsonl"), rows)
    return folder, ["--questions", questions, "--columns", f"question={column}"], [firm.auditor for firm in firms]


def test_a_grid_and_a_search_in_one_report(cli, standin, name):
    def intercept(call):
        if call["tokens"] > 1_400 and random.Random(call["prompt"]).random() < 0.3:
            return http_error(400, name(), "content_filter")
        return altered(server, call, server.readers[call["model"]].reply(call["prompt"], call["tokens"]), model=served)

    served, first, second, judge = name(), name(), name(), name()
    server = standin(intercept=intercept, **{first: Reader(max_length=900), second: Reader(), judge: Reader()})
    folder, questions, golds = documents(name)
    Path(filler := f"{name()}.txt").write_text(" ".join(f"The {MARK} number {n} sleeps." for n in range(900)), "utf-8")
    needle = {"needle": f"The {MARK} likes figs.", "question": f"What does the {MARK} like?", "answer": "figs"}
    study = {
        **server.keys,
        "model": [first, second],
        "judge": judge,
        **dict.fromkeys(("title", "description", "system"), name()),
        "samples": 20,
        "lengths": ["700", "1500"],
        "parts": [
            {"task": "needle", "filler": [filler, f"shuffled:{filler}"], "settings": needle, "samples": 3},
            {
                "task": "doc-qa",
                "settings": {"docs": str(folder), "questions": str(questions[1]), "columns": questions[3]},
            },
        ],
        "published": [{"source": name(), "model": name(), "task": "doc-qa", "values": {"700": 0.5}}],
    }
    Path("study.toml").write_text(to_toml(study), "utf-8")
    finished(cli("run", "study.toml", "--out", grid := name()))
    Path("longreach.toml").write_text(to_toml({"models": server.keys["models"]}), "utf-8")
    finished(
        cli("reach", "needle", "--model", first, "--max-length", "1200", "--budget", "60k", "--out", run := name())
    )
    page = check(cli, grid, private=golds)
    assert all(f'id="{section}"' in page for section in ("models", "published", "slices", "unscored", "serving"))
    check(cli, grid, run, private=golds)


def test_a_profile_on_documents(cli, standin, name):
    folder, questions, golds = documents(name)
    server = standin(**{name(): Reader(max_length=900)})
    flags = ["--judge", "contains", "--strategy", "quote", "--max-length", "2k", "--budget", "250k", "--out", "run"]
    finished(cli("profile", folder, questions, server.flags, flags))
    assert "Keep prompts under" in check(cli, "run", private=golds)


def test_a_profile_on_code(cli, standin, name):
    server = standin(**{name(): Reader(max_length=1_200)})
    flags = ["--strategy", "quote", "--max-length", "2k", "--budget", "120k", "--out", "run"]
    finished(cli("profile", make_repository(Path(name())), server.flags, flags))
    check(cli, "run")


def test_a_profile_on_logs_with_the_users_compactor(cli, standin, name):
    folder, function = Path(name(), name()), name()
    logs = write_firm_logs(Path(f"{name()}.jsonl"), make_firms(folder, 60))
    (folder / "app.py").write_text(f"def {function}(messages):\n    return messages[-4:]\n", "utf-8")
    server = standin(**{name(): Reader(max_length=2_500)})
    flags = ["--strategy", f"{folder}/app.py:{function}", "--strategy", "tail", "--max-length", "3k", "--out", "run"]
    finished(cli("profile", "--logs", logs, server.flags, flags, "--budget", "700k"))
    assert "Your compactor (compactor-1.py:compact) keeps" in check(cli, "run", private=["app.py"])


def test_functions_as_the_model_and_the_retriever(cli, standin, name):
    folder, questions, golds = documents(name)
    file, answer, search = Path(name(), name(), "app.py"), name(), name()
    file.parent.mkdir(parents=True)
    source = f"def {answer}(question, documents):\n    return {name()!r}\n\n\n"
    file.write_text(f"{source}def {search}(question, documents):\n    return documents[:2]\n", "utf-8")
    flags = ["doc-qa", "--docs", folder, *questions, "--judge", "contains", "--lengths", "900", "--samples", 4, "--out"]
    finished(cli("run", flags, "pipeline", "--model", f"py/{file}:{answer}"))
    finished(cli("run", flags, "retriever", standin().flags, "--retriever", f"{file}:{search}"))
    check(cli, "pipeline", "retriever", private=["app.py", *golds])


PLUGIN = '''
import re

from longreach import Problem, Score, Task, filler, task
from longreach.experimental import Model, ModelInfo, Outcome, Reply, Strategy, call, provider, strategy
from longreach.tasks.base import SettingContrast


@task("qzx-task")
class Gate(Task):
    """Find the gate of qzx."""

    activity = "finding qzx"
    lookup = False
    contrasts = {"qzx_steps": SettingContrast("hops")}
    own_slices = {"size": ("small", "large")}

    qzx_steps: int = 1
    qzx_client: str = "qzx-default"

    def problem(self, draw):
        slices = {"qzx_region": (f"qzx{draw.index % 2}",), "size": (("small", "large")[draw.index % 2],)}
        evidence = f"Gate {draw.index} takes {self.qzx_steps} steps."
        return Problem(f"Gate {draw.index}?", (evidence,), "yes", slices=slices, cluster=f"qzx{draw.index}")

    def score(self, problem, answer, reply):
        right = answer == "yes"
        return Score(float(right), {"qzx_metric": 0.25}, None if right else "qzx_failure", "qzx reason")


@filler("qzx-filler")
def weather():
    """The weather of qzx."""
    return [f"On day {day} it rained on qzx for {day % 7} hours." for day in range(900)]


@strategy("qzx-strategy")
class Half(Strategy):
    """Show qzx half."""

    client: str = ""

    def answer(self, inquiry):
        [reply] = yield from call(inquiry.request(inquiry.passages))
        return Outcome(reply, metrics={"qzx_share": 0.5})


@provider("qzx")
class Fixed(Model):
    """Replies for qzx."""

    async def open(self):
        return ModelInfo(window=8192)

    async def complete(self, request):
        hard = "takes 4 steps" in request.content and len(request.content) > 600
        return Reply("no" if hard else "yes", usage=Usage(prompt=request.tokens, output=1))
'''


def test_a_plugins_names(cli, name, monkeypatch):
    for registry in (tasks, fillers, strategies, providers):
        monkeypatch.setattr(registry, "_entries", registry.all())
    Path(file := f"{name()}.py").write_text(f"from longreach.core.calls import Usage\n{PLUGIN}", "utf-8")
    flags = ["--model", "qzx/gpt-4o", "--filler", "qzx-filler", "--set", "qzx_steps=1,4", "--lengths", "500"]
    remedies = ["--strategy", "direct", "--strategy", "qzx-strategy:client=qzx", "--samples", 20, "--out", "run"]
    finished(cli("run", "qzx-task", "--plugin", file, flags, remedies))
    page = check(cli, "run")
    assert "long chains of facts" in page and ">small<" in page
