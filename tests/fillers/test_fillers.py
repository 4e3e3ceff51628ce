import ast
import gzip
import json
import re
import zlib
from collections import Counter
from itertools import islice

import pytest

from longreach.core.errors import InputError
from longreach.core.text import render
from longreach.fillers.loading import load_filler
from longreach.fillers.vocabulary import ADJECTIVES, NOUNS
from longreach.sources import pretraining
from longreach.sources.books import NOVELS, book
from longreach.tokens.index import units


def text_of(spec, start=0.0, spans=None):
    return render(islice(load_filler(str(spec)).spans(start), spans))


def test_key_words_are_plain_and_distinct():
    assert min(len(ADJECTIVES), len(NOUNS)) >= 300
    assert len({*ADJECTIVES, *NOUNS}) == len(ADJECTIVES) + len(NOUNS)
    assert re.fullmatch("[a-z]+", "".join((*ADJECTIVES, *NOUNS)))


def test_the_manual_repeats_no_paragraph():
    paragraphs = [p for p in text_of("python-manual").split("\n\n") if len(p) > 200]
    assert len(set(paragraphs)) == len(paragraphs) > 300


@pytest.mark.parametrize("start", [0, 0.37, 0.999])
def test_python_code_is_whole_functions(start):
    for span in islice(load_filler("python-code").spans(start), 3):
        for unit in units(span):
            [statement] = ast.parse(str(unit)).body
            assert isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef)


def test_synthetic_prose_is_varied_and_the_same_everywhere():
    # A new fingerprint means that no earlier run can be extended.
    assert load_filler("synthetic").fingerprint() == "40ce87707811ba93221a3a10b7980497"
    spans = list(islice(load_filler("synthetic").spans(0), 4))
    sentences = [str(unit) for span in spans for unit in units(span)]
    assert len(set(sentences)) > 0.95 * len(sentences)
    assert len(render(spans)) < 5 * len(zlib.compress(render(spans).encode()))
    assert not re.search(r"[<>|:\d]|\b(?:first|second|third|child)\b", render(spans))


@pytest.mark.parametrize("name", [*NOVELS, "brothers-karamazov", "whitehead"])
def test_a_book_is_its_own_text_unwrapped(data, name):
    saved = data(f"{name}.txt").read_text("utf-8")
    assert not re.search(r"(?i)gutenberg|transcriber's|\[illustration|[^\n]\n[^\n]", book(name))
    assert len(book(name)) > 0.8 * len(saved)


def test_humaneval_parses(data):
    data("HumanEval.jsonl.gz")
    assert sum(isinstance(node, ast.FunctionDef) for node in ast.parse(text_of("humaneval", 0.4)).body) >= 164


def test_each_novel_is_as_likely_as_another(data):
    for name in NOVELS:
        data(f"{name}.txt")
    filler = load_filler("novels")
    for number, name in enumerate(NOVELS):
        assert str(next(filler.spans((number + 0.5) / 10))).strip() in book(name)


def test_wordnet_words(tmp_path, monkeypatch):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    with pytest.raises(InputError, match="apt install wordnet-base"):
        load_filler("words")
    for kind, lemmas in {"noun": ["otter", "sea_otter", "4wd"], "verb": ["row"], "adj": ["wet"], "adv": []}.items():
        lines = ["  1 A licence in a header", *(f"{lemma} n 1 0 1 0 0123" for lemma in lemmas)]
        (tmp_path / f"index.{kind}").write_text("\n".join(lines), "utf-8")
    assert set(text_of("words", spans=2).split()) == {"otter", "row", "wet"}


@pytest.mark.parametrize("start", [0, 0.6])
def test_shuffling_keeps_every_word_once(start):
    plain, shuffled = text_of("python-manual", start), text_of("shuffled:python-manual", start)
    assert Counter(plain.split()) == Counter(shuffled.split())
    assert shuffled.count("of the") < plain.count("of the") / 2
    assert shuffled == text_of("shuffled:python-manual", start)


def test_shuffling_a_script_without_spaces(tmp_path):
    (tmp_path / "a.txt").write_text("春眠不觉晓处处闻啼鸟夜来风雨声", "utf-8")
    shuffled = text_of(f"shuffled:{tmp_path / 'a.txt'}").split()
    assert sorted(shuffled) == sorted("春眠不觉晓处处闻啼鸟夜来风雨声")
    assert "春眠不觉" not in "".join(shuffled)


def test_a_folder_gives_each_document_once_and_says_what_it_left_out(tmp_path, caplog):
    for name, text in {"a.txt": "One.", "b.html": "<p>Two.", "c.txt": "One.", "d.pdf": "no"}.items():
        (tmp_path / name).write_text(text, "utf-16")
    assert text_of(tmp_path).split() == ["One.", "Two."]
    assert "Left out d.pdf" in caplog.text


def test_a_python_project_is_code(tmp_path, caplog):
    for name, text in {"a.py": "def f():\n    return 1\n", "old.py": "print 'x'", "README.md": "Hello."}.items():
        (tmp_path / name).write_text(text, "utf-8")
    assert load_filler(str(tmp_path)).kind == "code"
    assert text_of(tmp_path).strip() == "# File: a.py\ndef f():\n    return 1"
    assert "Left out old.py: it does not parse" in caplog.text


@pytest.mark.parametrize("suffix", [".jsonl", ".json.gz", ".jsonl.zst", ".parquet"])
def test_only_the_beginning_of_a_data_set_is_read(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(pretraining, "SAMPLE", 1_000)
    pages = [f"Page {number:03} " + "word " * 18 + "." for number in range(300)]
    content = "".join(json.dumps({"raw_content": page}) + "\n" for page in pages).encode() + b"{cut sho"
    path = tmp_path / f"0{suffix}"
    if suffix == ".parquet":
        pytest.importorskip("pyarrow.parquet").write_table(pytest.importorskip("pyarrow").table({"text": pages}), path)
    elif suffix.endswith("zst"):
        path.write_bytes(pytest.importorskip("pyarrow").compress(content, "zstd", asbytes=True))
    else:
        path.write_bytes(gzip.compress(content) if suffix.endswith("gz") else content)
    (tmp_path / "1.jsonl").write_text("never reached", "utf-8")
    (tmp_path / "README.md").write_text("A data set.", "utf-8")
    assert text_of(tmp_path).strip().split("\n\n") == pages[:10]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sinthetic", "did you mean 'synthetic'"),
        ("shuffled:novel", "did you mean 'novels'"),
        ("shufled:novels", "did you mean 'shuffled:novels'"),
        ("./absent.txt", "no file or folder './absent.txt'"),
        ("hf://fineweb", "hf://datasets/OWNER/NAME"),
    ],
)
def test_a_mistyped_filler(spec, message):
    with pytest.raises(InputError, match=message):
        load_filler(spec)
