"""Whole runs against real servers, each with a prompt that is too long. docs/models.md says how to start them.

Each test is skipped unless its variable holds the address of a server with SmolLM2-135M-Instruct.
"""

import os

import pytest

from standin import tokenizer_file


def at(server, model):
    variable = f"LONGREACH_TEST_{server}"
    return f"{model}@{os.environ.get(variable) or pytest.skip(f'needs a server at {variable}')}"


@pytest.fixture
def run(cli):
    """Gives the trials by length, and what the command said."""

    def command(model, lengths, *more, samples=2):
        flags = ["--lengths", lengths, "--samples", samples, "--max-tokens", 24, "--out", "run", *more]
        output = cli("run", "needle", "--model", model, flags)
        assert output.status == 0, output.err
        trials = {}
        for trial in cli("export", "run").lines:
            trials.setdefault(trial["length"], []).append(trial)
        return trials, output.err

    return command


def statuses(trials):
    return {trial["status"] for trial in trials}


def assert_read_whole(trials, length, slack):
    """This small model often rambles on to the limit, which is its own doing."""
    assert statuses(trials) <= {"scored", "cut_off"}
    assert all(trial["response"] and abs(trial["prompt_tokens"] - length) <= slack for trial in trials)


def test_llamacpp_tells_its_window_and_counts(run):
    trials, _ = run(at("LLAMACPP", "llamacpp/smollm2"), "600,3k", "--prefill")
    assert_read_whole(trials[600], 600, 32)
    assert any(trial["score"] == 1 for trial in trials[0])
    assert statuses(trials[3000]) == {"overflow"}
    assert "window" in trials[3000][0]["reason"]


@pytest.mark.parametrize("provider", ["llamacpp", "openai"])
def test_llamacpp_refuses_what_a_wrong_window_lets_through(run, provider):
    wrong = ["--context-window", "8k", "--tokenizer", tokenizer_file()]
    trials, _ = run(at("LLAMACPP", f"{provider}/smollm2"), "600,3k", *wrong)
    assert_read_whole(trials[600], 600, 32)
    assert statuses(trials[3000]) == {"overflow"}
    assert "exceeds the available context size" in trials[3000][0]["reason"]


def test_ollama_is_given_a_window_beyond_its_default(run):
    trials, _ = run(at("OLLAMA", "ollama/smollm2"), "1500,9k", "--tokenizer", tokenizer_file(), samples=1)
    assert_read_whole(trials[1500], 1500, 32)
    assert statuses(trials[9000]) == {"overflow"}


def test_ollama_refuses_in_place_of_cutting(run, tmp_path):
    settings = f"model = '{at('OLLAMA', 'ollama/smollm2')}'\ncontext_window = 8000\nparams.options.num_ctx = 1024"
    (tmp_path / "longreach.toml").write_text(f"[models.small]\n{settings}", encoding="utf-8")
    trials, _ = run("small", "600,3k", "--tokenizer", tokenizer_file())
    assert_read_whole(trials[600], 600, 32)
    assert statuses(trials[3000]) == {"overflow"}
    assert "answered 400" in trials[3000][0]["reason"]


def test_a_window_that_does_not_fit_in_ollamas_memory_costs_no_shorter_prompt(run):
    trials, _ = run(at("OLLAMA_CRAMPED", "ollama/smollm2"), "400,6k", "--tokenizer", tokenizer_file())
    assert_read_whole(trials[400], 400, 32)
    assert statuses(trials[6000]) == {"skipped"}
    assert "does not fit in the server's memory" in trials[6000][0]["reason"]


@pytest.mark.parametrize("tokenizer", [True, False], ids=["tokenizer", "estimated"])
def test_ollamas_compatible_route_is_caught_cutting(run, tokenizer):
    flags = ["--tokenizer", tokenizer_file()] * tokenizer
    trials, said = run(at("OLLAMA", "openai/smollm2"), "600,3k", *flags, samples=1)
    assert_read_whole(trials[600], 600, 32 if tokenizer else 60)
    assert statuses(trials[3000]) == {"truncated"}
    assert "use ollama/NAME" in said


def test_transformers_serve_refuses_what_is_beyond_the_models_window(run):
    flags = ["--tokenizer", tokenizer_file(), "--concurrency", 1]
    trials, _ = run(at("TRANSFORMERS", "openai/HuggingFaceTB/SmolLM2-135M-Instruct"), "600,9k", *flags, samples=1)
    assert_read_whole(trials[600], 600, 32)
    assert statuses(trials[9000]) == {"overflow"}
    assert "answered 400" in trials[9000][0]["reason"]
