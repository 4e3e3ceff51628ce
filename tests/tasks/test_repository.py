import re
from pathlib import Path
from statistics import fmean

import pytest

from longreach.conformance import check_task
from longreach.core.errors import InputError
from longreach.core.seeds import Draw
from longreach.fillers.base import TextFiller
from longreach.fillers.loading import load_filler
from longreach.sources.code.languages import LANGUAGES, language_of
from longreach.sources.code.outline import _parser
from longreach.sources.materials import Materials
from longreach.store.digests import filler_digest
from longreach.store.identity import claim, filler_subject
from longreach.store.migrations.earlier_text import recover_text
from longreach.store.run import Store
from longreach.tasks.base import make_task
from longreach.tasks.repository.function_names import named_function
from longreach.tokens.index import units
from longreach.workflows.profile.tasks import profile_study
from standin import tokenizer_file
from standin.repositories import make_repository
from standin.solvers import solve


@pytest.fixture(scope="module")
def repositories(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repositories")
    return {syntax: str(make_repository(folder / syntax, syntax)) for syntax in LANGUAGES}


@pytest.mark.parametrize("syntax", LANGUAGES)
def test_both_tasks_conform_in_each_language(repositories, syntax):
    for name, settings in [("find-function", {}), ("call-chain", {}), ("call-chain", {"link": "constants"})]:
        settings = {"docs": repositories[syntax], **settings}
        check_task(name, lambda p: solve(p).reply, settings=settings, lengths=[2500], samples=3, second_process=False)


@pytest.mark.parametrize("link", ["calls", "constants"])
@pytest.mark.parametrize("syntax", LANGUAGES)
def test_a_file_still_parses_with_a_definition_planted_in_it(repositories, syntax, link):
    task = make_task("call-chain", {"docs": repositories[syntax], "link": link})
    problem, files = task.problem(Draw(0, 0)), {file.path: file.text for file in task.shown_files()}
    assert len({path for path, _, _ in problem.data["places"]}) == 12
    for piece, (path, before, after) in zip(problem.evidence, problem.data["places"], strict=True):
        text = files[path][:before] + piece + files[path][after:]
        grammar = LANGUAGES[syntax].grammars["." + path.rpartition(".")[2]]
        assert not _parser(grammar).parse(text.encode()).root_node.has_error, text


@pytest.mark.parametrize(
    ("syntax", "pattern"),
    [
        ("python", r"def [a-z_]+\(\):\n    return [A-Z][a-z]+\.[a-z_]+\(\) [+-] \d+"),
        ("go", r"func [A-Z]\w+\(\) int \{\n\treturn [A-Z][A-Za-z]+\(\) [+-] \d+\n\}"),
        ("javascript", r"function [a-z]+[A-Z]\w+\(\) \{\n  return \w+\(\) [+-] \d+\n\}"),
        ("typescript", r"export function \w+\(\): number \{\n    return \w+\(\) [+-] \d+;\n\}"),
        ("csharp", r"    public static int \w+\(\)\n    \{\n        return \w+\.\w+\(\) [+-] \d+;\n    \}"),
    ],
)
def test_planted_functions_have_the_style_of_their_file(repositories, syntax, pattern):
    problem = make_task("call-chain", {"docs": repositories[syntax]}).problem(Draw(0, 0))
    assert re.fullmatch(pattern, problem.data["needed"][0])


def test_neither_the_questions_words_nor_the_odd_functions_give_a_chains_value(repositories):
    task, right = make_task("call-chain", {"docs": repositories["go"]}), []
    for problem in (task.problem(Draw(0, number)) for number in range(30)):
        name = re.search(r"(\w+)\(\)", problem.question)[1]
        [named] = [piece for piece in problem.evidence if name in piece]
        right += [problem.gold in re.findall(r"\d+", text) for text in (named, "".join(problem.evidence))]
    assert not any(right)


def test_no_function_keeps_its_documentation_and_a_description_has_no_name(repositories):
    for syntax, docs in repositories.items():
        task = make_task("find-function", {"docs": docs})
        assert not any("Multiplies" in file.text for file in task.shown_files()), syntax
        assert task.size() > 130
        question = task.problem(Draw(0, 0)).question
        assert re.fullmatch(r'"(This function )?Multiplies its argument by [a-z ]+\."', question)


def test_the_function_that_shares_most_words_with_a_description_is_right_by_chance(tmp_path):
    """Each description has two of its own function's words, and three of the words of some others."""
    words = [f"{a}{b}o" for a in ("ba", "di", "fu", "ko", "mi", "nu", "pa", "ro", "tu", "va") for b in "klmnprtz"]
    functions = []
    for number in range(80):
        own = [words[(number + step) % 80] for step in range(8)]
        told = [words[(number + step) % 80] for step in range(4, 12)]
        functions.append(f'def f{number}():\n    """{" ".join(told)}"""\n    x = {" + ".join(own)}\n    return x\n')
    (tmp_path / "a.py").write_text("\n".join(functions), "utf-8")
    task, right = make_task("find-function", {"docs": str(tmp_path)}), []
    for problem in (task.problem(Draw(0, number)) for number in range(task.size())):
        told = set(problem.question.strip('"').split())
        best = max(problem.evidence, key=lambda code: len(told & set(code.split())))
        right.append(f"def {problem.gold}(" in best)
    assert len(right) > 70
    assert 0.1 < fmean(right) < 0.4


def test_your_own_descriptions_replace_the_documentation(repositories, tmp_path):
    table = tmp_path / "descriptions.csv"
    table.write_text("name,description\nload_vans_total,load_vans_total makes a figure over a thousand times larger.\n")
    task = make_task("find-function", {"docs": repositories["python"], "descriptions": str(table)})
    problem = task.problem(Draw(0, 0))
    assert (task.size(), problem.gold) == (1, "load_vans_total")
    assert problem.question == '"This function makes a figure over a thousand times larger."'
    table.write_text("name,description\nabsent,Does nothing.\n")
    with pytest.raises(InputError, match="line 2: no functions are named 'absent'"):
        make_task("find-function", {"docs": repositories["python"], "descriptions": str(table)}).size()


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ("Answer: parse_args", "parse_args"),
        ("It is not `load`.\n\n**Answer:** `Parser._parse_args()`.", "_parse_args"),
        ("Answer: **SetOutput** (in command.go), which replaces SetOut", "SetOutput"),
        ("The answer is the function `(*Command).Find` in `command.go`.", "Find"),
        ("Answer: func (c *Command) Find(args []string)", "Find"),
        ("Answer:\n```rust\n#[inline]\npub fn is_quit<T>(&self) -> bool {\n    check(1)\n}\n```", "is_quit"),
        ("```go\n// Runs it.\nfunc (c *Command) execute(a []string) error {\n\treturn run(a)\n}\n```", "execute"),
        ("```ts\nexport const getPath = (url: string) => decode(url)\n```", "getPath"),
        ("The function getRawType in Types.java fits.", "getRawType"),
        ("Die Funktion heißt `echo`.", "echo"),
        ("echo", "echo"),
        ("Answer: `get_a` or `get_b`", "get_a or get_b"),
        ("Answer: get_a, get_b, get_c", "get_a or get_b or get_c"),
        ("It may be `get_a`, and it may be `get_b`.", None),
        ("I cannot find such a function.", None),
    ],
)
def test_the_function_that_a_reply_names(reply, name):
    assert named_function(reply, True) == name


def test_a_name_that_was_cut_off_is_no_answer():
    assert named_function("Answer: parse_a", False) is None
    assert named_function("Answer: parse_args\nIt fits be", False) == "parse_args"


def test_a_folder_that_is_no_use_says_why(tmp_path):
    (tmp_path / "notes.md").write_text("Hello.", "utf-8")
    with pytest.raises(InputError, match="no source file in a language"):
        make_task("call-chain", {"docs": str(tmp_path)}).problem(Draw(0, 0))
    (tmp_path / "a.go").write_text("package a\n\nfunc f() {\n}\n", "utf-8")
    with pytest.raises(InputError, match="1 places for a new definition"):
        make_task("call-chain", {"docs": str(tmp_path)}).problem(Draw(0, 0))
    with pytest.raises(InputError, match="no function that find-function can ask for"):
        make_task("find-function", {"docs": str(tmp_path)}).size()


@pytest.mark.parametrize("syntax", ["go", "java", "rust", "python"])
def test_the_code_form_of_needle_chain_takes_the_language_of_its_filler(cli, repositories, syntax):
    command = ["build", "needle-chain", "--set", "form=code", "--filler", repositories[syntax], "--samples", 2]
    built = cli(*command, "--lengths", "3k", "--tokenizer", tokenizer_file()).lines[-1]
    prompt, language = built["input"][-1]["content"], LANGUAGES[syntax]
    assert solve(prompt).reply.endswith(f" {built['target'][0]}.")
    assert language.write_function("get_value_of_needle_0", 0).partition("\n")[0] in prompt
    assert len(re.findall(rf"^{language.comment} File: \w+\.\w+$", prompt, re.M)) > 2
    # Each file but the first and the last is whole, and still parses with its needles in it.
    files = re.split(r"(?m)^\S+ File: .*\n", prompt)[2:-1]
    parser = _parser(next(iter(language.grammars.values())))
    assert not any(parser.parse(text.encode()).root_node.has_error for text in files)
    assert not re.search(r"^(#|//) .*\* 1\d\d\d", "".join(files), re.M)


@pytest.mark.parametrize(
    ("name", "start", "method", "end"),
    [
        ("a.py", "class A:\n", "    def f{}(self):\n        return 1\n\n", ""),
        ("a.rs", "impl A {\n", "    fn f{}() {{\n        g();\n    }}\n\n", "}"),
        ("a.rb", "module M\n  class A\n", "    def f{}\n      1\n    end\n\n", "  end\nend"),
    ],
)
def test_a_long_class_leaves_room_for_needles_between_its_methods(tmp_path, name, start, method, end):
    (tmp_path / name).write_text(start + "".join(map(method.format, range(400))) + end, "utf-8")
    parts = [str(unit) for span in load_filler(str(tmp_path)).spans(0) for unit in units(span)]
    parser = _parser(language_of(name).grammars[name[1:]])
    assert max(map(len, parts)) < 2_200
    assert not any(parser.parse(part.encode()).root_node.has_error for part in parts)
    assert re.findall(r"f(\d+)", "".join(parts)) == list(map(str, range(400)))


def test_a_long_branch_is_not_cut(tmp_path):
    functions = "".join(f"    def f{n}():\n        return 1\n\n" for n in range(200))
    (tmp_path / "a.py").write_text(f"try:\n{functions}except ImportError:\n    pass\n", "utf-8")
    for span in load_filler(str(tmp_path)).spans(0):
        assert all(compile(str(unit), "a.py", "exec") for unit in units(span))


def test_fillers_in_two_languages_are_refused(cli, repositories):
    fillers = ["--filler", repositories["go"], "--filler", repositories["c"]]
    assert "are in c and go" in cli("build", "needle-chain", "--set", "form=code", fillers).err


def test_a_run_of_format_1_keeps_its_filler_of_python_files(repositories):
    folder = repositories["python"]
    earlier = TextFiller(
        [f.read_text("utf-8").rstrip() for f in sorted(Path(folder).glob("*.py"))], "code"
    ).fingerprint()
    with Store.scratch() as store:
        store.materials.recognise({folder: [filler_digest(earlier)]})
        claim(store, filler_subject(store, folder), {"text": earlier})
        recover_text(store, materials := Materials())
        store.materials.keep(materials.to_keep())
        assert load_filler(folder, Materials(kept=store.materials.kept())).fingerprint() == earlier
    assert load_filler(folder).fingerprint() != earlier


def test_a_profile_of_a_repository_runs_the_tasks_on_its_code(repositories, tmp_path):
    def tasks_for(docs, **keys):
        return [name for part in profile_study({"docs": str(docs), **keys}, Materials()).grids() for name in part.task]

    assert tasks_for(repositories["go"])[:2] == ["call-chain", "find-function"]
    assert tasks_for(repositories["go"], questions="mine.csv")[0] == "doc-qa"
    (make_repository(tmp_path) / "manual.md").write_text("Words and more words. " * 2000, "utf-8")
    assert tasks_for(tmp_path)[0] == "doc-qa"
