import gzip
import hashlib
import io
import random
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longreach.core.errors import InputError
from longreach.fillers.vocabulary import NOUNS
from longreach.sources import limits
from longreach.sources.documents import load_documents, readers
from longreach.sources.documents.cache import Cache
from longreach.sources.documents.splitting import split_text
from longreach.store.migrations.earlier_text import AS_FORMAT_1


def prose(seed, paragraphs=4):
    rng = random.Random(seed)
    sentences = (" ".join(rng.choices(NOUNS, k=12)).capitalize() + "." for _ in range(paragraphs * 5))
    return "\n\n".join(" ".join(five) for five in zip(*[sentences] * 5, strict=True))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def texts(collection):
    return {document.id: document.text for document in collection.documents}


MIXED = {
    "legal/Mietvertrag ü.TXT": "Die Miete beträgt 900 €.\r\n".encode("cp1252"),
    "legal/old/notes.md.gz": gzip.compress(b"# Notes"),
    "main.rs": "fn main() {}",
    "faq.csv": "id;Content\n1;Open daily.\n2;\n3;Closed in May.\n",
    "more.zip": zipped({"in/page.html": "<p>Inside</p>", "__MACOSX/in/._page.html": b"\0"}),
    "empty.txt": "",
    "photo.png": b"\x89PNG",
    "questions.jsonl": '{"question": "q", "answer": "a"}',
    ".env": "KEY=secret",
    ".git/config": "[core]",
    "runs/first/run.db": "",
    "runs/first/report.html": "<p>The answers",
}


def test_a_mixed_folder(tmp_path):
    steps = []
    collection = load_documents(write(tmp_path, MIXED), lambda *step: steps.append(step))
    assert [(d.id, d.folder, d.file_type, d.text) for d in collection.documents] == [
        ("faq.csv:2", ".", "csv", "Open daily."),
        ("faq.csv:4", ".", "csv", "Closed in May."),
        ("legal/Mietvertrag ü.TXT", "legal", "txt", "Die Miete beträgt 900 €."),
        ("legal/old/notes.md.gz", "legal/old", "md", "# Notes"),
        ("main.rs", ".", "rs", "fn main() {}"),
        ("more.zip/in/page.html", "more.zip/in", "html", "Inside"),
    ]
    unread = dict(collection.unread)
    assert list(unread) == ["empty.txt", "part of faq.csv", "photo.png", "questions.jsonl"]
    assert "line 1: there is no column 'text'" in unread["questions.jsonl"]
    assert "Left out empty.txt: it is empty." in collection.withheld().lines()
    assert ("Reading documents", 8, 8) in steps


def test_a_second_load_parses_only_what_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGREACH_CACHE", str(tmp_path / "cache"))
    folder = write(tmp_path / "docs", MIXED)
    first = load_documents(folder)
    with monkeypatch.context() as patch:
        patch.delattr(readers, "parse")
        second = load_documents(folder)
    assert (second.documents, second.unread, second.fingerprint()) == (
        first.documents,
        first.unread,
        first.fingerprint(),
    )
    third = load_documents(write(folder, {"main.rs": "fn mane() {}"}))
    assert third.parsed == 1
    assert third.fingerprint() != first.fingerprint()
    for entry in (tmp_path / "cache").rglob("*.json"):
        entry.write_text("[[", "utf-8")
    assert load_documents(folder).documents == third.documents


def test_a_run_of_format_1_gets_the_text_that_it_began_with(tmp_path):
    page = b"<p>Rent is $250<sup>1</sup>"
    folder = write(tmp_path, {"a.html": page, "b.md": "# Notes\r\n", "c.rtf": r"{\rtf1 Later}"})
    Cache("documents").put(f"3 .html {hashlib.sha256(page).hexdigest()}", [[["", "Rent is $2501"]], None])
    assert texts(load_documents(folder)) == {"a.html": "Rent is $250^1", "b.md": "# Notes", "c.rtf": "Later"}
    earlier = load_documents(folder, method=AS_FORMAT_1)
    assert texts(earlier) == {"a.html": "Rent is $2501", "b.md": "# Notes"}
    assert earlier.fingerprint() == "158497f9eb7f118b0ffe76352f3b946c"  # As the first release computed it.


def test_what_gitignore_names_is_left_out_and_counted(tmp_path):
    files = dict.fromkeys(["a.go", "build/b.go", "c.log", "keep.log", "sub/d.log", "sub/e.go", "sub/a.go"], "text")
    write(tmp_path, {"repo/.gitignore": "build/\n*.log\n!keep.log\n!\n", ".gitignore": "*.go"})
    collection = load_documents(write(tmp_path / "repo", files | {"sub/.gitignore": "!d.log\n/e.go"}))
    assert list(texts(collection)) == ["a.go", "keep.log", "sub/a.go", "sub/d.log"]
    assert collection.unread == (("build and 2 more", "named in .gitignore"),)


def test_a_gitignore_that_names_everything_only_keeps_the_folder_out_of_git(tmp_path):
    assert list(texts(load_documents(write(tmp_path, {".gitignore": "*\n!.gitignore", "a.txt": "text"})))) == ["a.txt"]


@pytest.mark.parametrize(("name", "start", "end"), [("a.go", "", ""), ("A.java", "class A {\n", "}")])
def test_source_code_is_split_between_definitions(tmp_path, name, start, end):
    head = "func f{}() {{" if name == "a.go" else "void f{}() {{"
    functions = (f"// Number {n}.\n{head.format(n)}\n" + "a();\n\n" * (5 + n % 40) + "}\n" for n in range(60))
    parts = texts(load_documents(write(tmp_path, {name: start + "".join(functions) + end}), part_size=500))
    assert len(parts) > 20
    assert all(part.startswith("// Number") and len(part) <= 500 for part in list(parts.values())[1:])


def test_documents_are_found_as_people_name_them(tmp_path):
    files = {"a/Lease.txt": prose(1), "b/lease.txt": prose(2), "b/café.md": prose(3, 40), "scan.txt": ""}
    collection = load_documents(write(tmp_path / "docs", files))
    for name in ("a/Lease.txt", ".\\A\\lease.txt", "docs/a/Lease.txt"):
        assert [document.id for document in collection.find(name)] == ["a/Lease.txt"]
    assert [document.id for document in collection.find("cafe\u0301.md")] == [f"b/café.md#{n}" for n in (1, 2, 3)]
    assert len(collection.find("b/café.md#2")) == 1
    write(tmp_path, {"outside.txt": "text"})
    faults = {
        "lease.txt": "could be a/Lease.txt or b/lease.txt",
        "b/caffé.md": "did you mean 'b/café.md'",
        "scan.txt": "could not be read: it is empty",
        "../outside.txt": "no document",
        str(tmp_path / "outside.txt"): "no document",
    }
    for name, message in faults.items():
        with pytest.raises(InputError, match=message):
            collection.find(name)


def test_exact_and_near_copies_are_grouped_and_nothing_else(tmp_path):
    words = prose(1).split(" ")
    files = {f"other{n}.txt": f"{prose(0, 1)}\n\n{prose(n + 10, 3)}" for n in range(100)}
    files |= {
        "a.txt": prose(1),
        "b.txt": prose(1),
        "c.html": "<p>" + prose(1).upper(),
        "d.txt": " ".join("changed" if n % 40 == 0 else word for n, word in enumerate(words)),
        "short1.txt": "Yes.",
        "short2.txt": "No.",
    }
    collection = load_documents(write(tmp_path, files))
    assert [d.id for d in collection.documents if collection.copies(d)[1:]] == ["a.txt", "b.txt", "c.html", "d.txt"]
    assert len(collection.unique) == len(files) - 3


def test_versions_of_a_long_file_are_copies_wherever_they_are_split(tmp_path):
    files = {"v1.txt": prose(1, 60), "v2.txt": f"{prose(2, 7)}\n\n{prose(1, 60)}", "w.txt": prose(3, 60)}
    collection = load_documents(write(tmp_path, files))
    for part in collection.find("v1.txt"):
        assert set(collection.find("v2.txt")) <= set(collection.copies(part))
    assert all(collection.copies(part) == (part,) for part in collection.find("w.txt"))
    assert {document.path for document in collection.unique} == {"v1.txt", "w.txt"}


@pytest.mark.parametrize(
    "filled",
    [
        lambda n: f"The tenant is {NOUNS[n].title()} Limited, and the rent is ${900 + n}.",
        lambda n: f"This lease is made with {NOUNS[n].title()} as the tenant.",
        lambda n: f"{NOUNS[n].title()} Limited\n{n} High Street",
        lambda n: f"For the quarter, revenue was {n + 1}.5 million.",
        lambda n: f"本合同的承租人为{chr(0x738B + n)}先生，租期三年。",
    ],
)
def test_documents_filled_in_from_one_template_are_not_copies(tmp_path, filled):
    files = {f"lease{n}.txt": f"{prose(1, 3)}\n\n{filled(n)}\n\n{prose(2, 3)}" for n in range(40)}
    files["saved-again.html"] = "<p>" + files["lease7.txt"].replace("\n", "<br>")
    collection = load_documents(write(tmp_path, files))
    assert len({document.group for document in collection.unique}) == 40
    assert [d.id for d in collection.copies(collection.documents[-1])] == ["lease7.txt", "saved-again.html"]
    assert collection.summary() == "41 files; 1 repeats another file."


def test_a_blank_template_and_swapped_terms_are_not_copies(tmp_path):
    terms = "The tenant gives notice of {} days, while the landlord gives notice of {} days.".format
    pairs = [("__", "__"), ("30", "60"), ("60", "30"), ("thirty", "ninety")]
    files = {f"{n}.txt": f"{prose(1)} {terms(*pair)}" for n, pair in enumerate(pairs)}
    assert len(load_documents(write(tmp_path, files)).unique) == 4


def test_list_numbers_running_heads_and_typing_errors_make_no_new_document(tmp_path):
    paragraphs = prose(1, 8).split("\n\n")
    numbered = "\n".join(f"{n}. {paragraph}\nAcme Limited, page {n}" for n, paragraph in enumerate(paragraphs, 1))
    files = {"a.txt": prose(1, 8), "b.txt": numbered, "c.txt": prose(1, 8).replace("e ", "ee ", 2)}
    assert load_documents(write(tmp_path, files)).summary() == "3 files; 2 repeat other files."


def test_long_filings_share_only_the_sections_that_are_the_same(tmp_path):
    files = {f"q{n}.txt": f"# Results\n\nSales were {n}00. {prose(1)}\n\n# Risks\n\n{prose(2)}" for n in (1, 2, 3)}
    collection = load_documents(write(tmp_path, files), part_size=2_200)
    assert [document.id for document in collection.unique] == ["q1.txt#1", "q1.txt#2", "q2.txt#1", "q3.txt#1"]
    assert collection.copies(collection.documents[2]) == (collection.documents[2],)
    assert collection.summary() == "3 files, split into 6 sections; 2 repeat other sections."


def test_cosmopedia_has_its_56_duplicates(data):
    data("cosmopedia-stories.tar.gz")
    collection = load_documents("cosmopedia-stories")
    assert (len(collection.documents), len(collection.unique)) == (697, 641)


def test_splitting_prefers_headings_then_paragraphs_then_sentences():
    sections = [f"# Title {n}\n\n{prose(n)}" for n in range(4)]
    assert split_text("\n\n".join(sections), 2_200) == sections
    assert all(part in prose(1, 9).split("\n\n") for part in split_text(prose(1, 9), 500))
    assert all(part.endswith("。") for part in split_text("这是一个很长的句子。" * 200, 333))


@given(
    st.lists(st.sampled_from(["word", ". A", " ", "\n", "\n\n", "字", "x" * 150]), max_size=200), st.integers(50, 900)
)
def test_splitting_loses_only_white_space(pieces, size):
    parts = split_text("".join(pieces), size)
    assert "".join("".join(parts).split()) == "".join("".join(pieces).split())
    assert all(0 < len(part) <= size for part in parts)


def test_nothing_outside_an_archive_or_a_folder_is_reached(tmp_path):
    secret = write(tmp_path, {"secret.txt": "secret"}) / "secret.txt"
    folder = write(tmp_path / "docs", {"a.zip": zipped({"../up.txt": "x", "C:\\root.txt": "x", "ok.txt": "fine"})})
    with tarfile.open(folder / "b.tar.gz", "w:gz") as archive:
        link = tarfile.TarInfo("link.txt")
        link.type, link.linkname = tarfile.SYMTYPE, str(secret)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("/absolute.txt"))
    (folder / "link.txt").symlink_to(secret)
    (folder / "up").symlink_to(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    collection = load_documents(folder)
    assert texts(collection) == {"a.zip/ok.txt": "fine"}
    assert ["outside" in reason or "link" in reason for _, reason in collection.unread] == [True] * 6
    assert sorted(tmp_path.rglob("*")) == before


def test_archives_are_held_to_their_limits(tmp_path, monkeypatch):
    nested = zipped({"4.txt": "four"})
    for depth in (3, 2, 1):
        nested = zipped({f"{depth}.txt": prose(depth), "in.zip": nested})
    collection = load_documents(write(tmp_path, {"nested.zip": nested}) / "nested.zip")
    assert list(texts(collection)) == ["1.txt", "in.zip/2.txt", "in.zip/in.zip/3.txt"]
    assert "nested more than 3 deep" in collection.unread[0].reason

    monkeypatch.setattr(limits, "MAX_FILE", 1_000_000)
    monkeypatch.setattr(limits, "MAX_MARKUP", 1_000_000)
    monkeypatch.setattr(limits, "MAX_UNPACKED", 3_000_000)
    inner = {"a.zip": zipped({"a.txt": "a" * 900_000}), "a.txt.gz": gzip.compress(b"a" * 900_000)}
    for name, member in inner.items():
        write(tmp_path, {"large.zip": zipped({f"{n}/{name}": member for n in range(5)})})
        with pytest.raises(InputError, match="unpacks to more than the limit of 3 MB"):
            load_documents(tmp_path / "large.zip")
    write(tmp_path, {"large.docx": zipped({"word/document.xml": " " * 2_000_000})})
    reasons = dict(load_documents(tmp_path).unread)
    assert "limit of 3 MB" in reasons["large.zip"]
    assert "limit of 1 MB" in reasons["large.docx"]


def test_a_collection_is_held_to_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 2_000)
    with pytest.raises(InputError, match="2,000 characters"):
        load_documents(write(tmp_path, {"a.txt": prose(1), "b.txt": prose(2)}))


def test_nothing_to_read(tmp_path):
    write(tmp_path, {"contracts/a.doc": "x", "cut.zip": zipped({"a.txt": "text"})[:30]})
    faults = {
        tmp_path / "contracts": "a.doc: its format is not read; save it as DOCX",
        tmp_path / "contract": "did you mean .*contracts",
        tmp_path / "cut.zip": "damaged, or is not an archive",
        "cosmopedia-story": "did you mean 'cosmopedia-stories'",
    }
    for spec, message in faults.items():
        with pytest.raises(InputError, match=message):
            load_documents(spec)


def test_a_broken_link_is_named_as_one_and_is_never_suggested(cli, standin, tmp_path):
    (tmp_path / "contracts").symlink_to("moved")
    ask = ["Who?", *standin().flags]
    assert "'contracts' is a link to 'moved', which is not there" in cli("ask", "contracts", ask).err
    assert "There is no file or folder 'contract'." in cli("ask", "contract", ask).err
