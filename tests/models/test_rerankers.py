import numpy as np
import pytest
from safetensors.numpy import load_file

import longreach
from longreach.models.rerankers.bert import BertClassifier
from longreach.models.rerankers.hub import load_cross_encoder
from longreach.strategies.rerank import Rerank

QUESTION = "How many people live in Harlow?"
PASSAGES = [
    "How many people live in Harlow is a question that people in Harlow like.",
    "Harlow has a population of 93,300.",
]


def test_the_default_model_scores_as_transformers_does():
    transformers, name = pytest.importorskip("transformers"), Rerank().model
    inputs = transformers.AutoTokenizer.from_pretrained(name)(
        [QUESTION] * 2, PASSAGES, padding=True, return_tensors="pt"
    )
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(name)(**inputs).logits[:, 0].tolist()
    assert load_cross_encoder(name).score(QUESTION, PASSAGES)[0] == pytest.approx(theirs, abs=0.02)


def test_an_xlm_roberta_classifier_scores_as_transformers_does(tmp_path):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 32, "num_hidden_layers": 2}
    config = transformers.XLMRobertaConfig(
        vocab_size=50, num_labels=1, type_vocab_size=1, initializer_range=0.5, **sizes
    )
    model, ids = transformers.XLMRobertaForSequenceClassification(config).eval(), [0, 7, 9, 2, 2, 11, 30, 2]
    model.save_pretrained(tmp_path)
    ours = BertClassifier(config.to_dict(), load_file(tmp_path / "model.safetensors")).logits(ids, [0] * 4 + [1] * 4)
    assert np.allclose(ours, model(torch.tensor([ids])).logits[0].tolist(), atol=0.01)


def test_reranking_prefers_the_passage_that_answers_to_the_one_that_repeats_the_question(standin):
    model = standin().model()
    for strategy, passage in zip(("retrieve:1", "rerank:1"), PASSAGES, strict=True):
        assert longreach.ask(PASSAGES, QUESTION, model=model, strategy=strategy).sources[0].passages == (passage,)


def test_a_model_that_is_no_cross_encoder_is_refused_before_any_call(cli, standin, tmp_path):
    server = standin()
    done = cli("run", "needle", server.flags, "--strategy", f"rerank:2:model={tmp_path}")
    assert (done.status, "no config.json was found" in done.err, server.calls) == (2, True, [])
