import json

import pytest
from tiny_models import save_tiny, tiny_model, torch, transformers

from longreach.core.errors import InputError
from longreach.models.local.chat import Chat
from longreach.models.local.checkpoints import find_checkpoint
from longreach.models.local.options import Options
from longreach.models.spec import ModelSpec
from longreach.models.tuning import lora
from longreach.models.tuning.base import Training
from longreach.workflows.tune.training import Tuning

SETTINGS = {"epochs": 12, "batch_size": 2, "learning_rate": 0.02}


def conversation(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def train(tiny, tmp_path):
    data = tmp_path / "train.jsonl"
    lines = [json.dumps({"messages": conversation(f"Say {word}", "It is 7.")}) for word in ("a", "bb", "ccc", "dddd")]
    data.write_text("\n".join(lines), encoding="utf-8")

    def train(out, progress=lambda *report: None, window=None, **changes):
        spec = ModelSpec(model=f"hf/{tiny}", context_window=window, params={"dtype": "float32", "device": "cpu"})
        return Tuning(data, spec, Training(**SETTINGS | changes)).train(tmp_path / out, progress)

    return train


def test_the_loss_falls_and_a_resumed_training_ends_where_an_unbroken_one_does(train, tmp_path):
    whole = train("whole")
    assert len(whole.losses) == 24
    assert whole.losses[-1] < whole.losses[0] / 4

    def interrupt(label, done, total):
        if done == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("broken", interrupt)
    with pytest.raises(InputError, match="training is not finished"):
        find_checkpoint(str(tmp_path / "broken"))
    with pytest.raises(InputError, match=r"other rank \(16, not 4\)"):
        train("broken", rank=4)
    steps = []
    resumed = train("broken", lambda label, done, total: steps.append(done) if total == 24 else None)
    assert steps[0] == 9
    assert resumed.losses == pytest.approx(whole.losses, abs=1e-3)
    assert train("broken", lambda *report: pytest.fail("a finished training ran again")) == resumed


def test_recomputing_activations_changes_no_loss(train, monkeypatch):
    kept = train("kept", epochs=2)
    monkeypatch.setattr(lora, "RECOMPUTE_ABOVE", 34)  # Some of the examples.
    assert train("recomputed", epochs=2).losses == pytest.approx(kept.losses, abs=1e-3)


def test_the_loss_is_that_of_the_answer_and_its_end_marker(tiny):
    chat = Chat(find_checkpoint(str(tiny)), Options())
    prompt, answer = chat.example(conversation("Why?", "So."))
    assert prompt == chat.prompt(conversation("Why?", "")[:1])
    assert transformers.AutoTokenizer.from_pretrained(tiny).decode(answer) == "So.<|end|>"
    model = tiny_model()
    masked = model(torch.tensor([prompt + answer]), labels=torch.tensor([[-100] * len(prompt) + answer])).loss
    assert lora.answer_loss(model, prompt, answer).item() / len(answer) == pytest.approx(masked.item(), rel=1e-4)


def test_an_example_that_does_not_fit_is_refused_and_not_cut(train, tmp_path):
    with pytest.raises(InputError, match=r"2 of 4 examples exceed .* \(line 4 has 36\)"):
        train("out", window=34)
    assert not (tmp_path / "out").exists()


def test_a_folder_with_other_files_is_left_alone(train):
    with pytest.raises(InputError, match="already holds other files"):
        train(".")


def test_a_second_process_is_refused(train):
    def meanwhile(label, done, total):
        train("out")

    with pytest.raises(InputError, match="Another process"):
        train("out", meanwhile)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "line 2: not JSON"),
        ('{"prompt": "a"}', "an example is"),
        (json.dumps({"messages": conversation("a", "b")[:1]}), "a last 'assistant'"),
        (json.dumps({"messages": conversation("a", " ")}), "answer is empty"),
        (json.dumps({"messages": conversation(["a"], "b")}), "must be a string"),
    ],
)
def test_a_bad_example_is_refused_with_its_line(tmp_path, line, message):
    (tmp_path / "bad.jsonl").write_text(f"\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=message):
        Tuning(tmp_path / "bad.jsonl", ModelSpec(model="hf/any"), Training())
