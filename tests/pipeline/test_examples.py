"""The examples, with their real libraries, a real embedder and a real kernel. The chat model is the stand-in."""

from pathlib import Path

import pytest

import longreach
from standin import Reader
from standin.firms import careful_writer

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_langchain_pipeline(cli, firms, standin, monkeypatch, look_up):
    pytest.importorskip("langchain_huggingface")
    server = standin(Reader(script=lambda prompt: look_up(prompt.rpartition("Question:")[2], prompt)))
    for name, value in {"RAG_MODEL": "reader", "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}.items():
        monkeypatch.setenv(name, value)
    file = EXAMPLES / "langchain_rag.py"
    flags = ["--docs", "docs", "--questions", "questions.jsonl", "--lengths", "2k", "--samples", 4]
    swept = ["--retriever", f"{file}:search", "--strategy", "retrieve:1,6"]
    done = cli("run", "doc-qa", "--model", f"py/{file}:answer", flags, swept, "--out", "run")
    assert done.status == 0, done.err
    trials = longreach.load("run").to_pandas().query("length > 0")
    direct = trials.query("strategy == 'direct'")
    assert direct.score.mean() >= 0.75
    assert (direct.input_tokens < direct.prompt_tokens / 2).all()
    assert trials.query("strategy == 'retrieve:6'")["metrics.retrieved"].mean() >= 0.75


def test_the_notebook(firms, standin):
    Path("questions.jsonl").unlink()
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    server = standin(Reader(script=careful_writer, max_length=2000))
    notebook = nbformat.read(EXAMPLES / "folder_to_verdict.ipynb", as_version=4)
    notebook.cells[1].source += f"\nFOLDER, MODEL, BUDGET, QUESTIONS = 'docs', {server.model()!r}, '400k', 20"
    nbclient.execute(notebook, cwd=".", timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.output_type == "stream"] == []
    search, sweep = (html for output in outputs if "<svg" in (html := output.data.get("text/html", "")))
    assert "tokens" in search.split("<h3")[1].split("</h3>")[0]
    assert "For retrieval at 4k" in sweep
    assert any("Run: " in output.data.get("text/plain", "") or "Kept 20" in str(output.data) for output in outputs)
