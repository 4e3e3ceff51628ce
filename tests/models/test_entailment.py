import numpy as np
import pytest

from longreach.core.errors import InputError
from longreach.models.entailment.deberta import DebertaClassifier
from longreach.models.entailment.hub import EntailmentModel


def test_the_forward_pass_is_that_of_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    sizes = {"vocab_size": 50, "hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 24}
    shape = {"num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 64, "position_buckets": 16}
    version_3 = {"relative_attention": True, "share_att_key": True, "position_biased_input": False}
    version_3 |= {"pos_att_type": ["p2c", "c2p"], "norm_rel_ebd": "layer_norm"}
    config = transformers.DebertaV2Config(**sizes, **shape, **version_3, num_labels=3, initializer_range=0.4)
    torch.manual_seed(0)
    theirs = transformers.DebertaV2ForSequenceClassification(config).eval()
    ours = DebertaClassifier(config.to_dict(), {name: array.numpy() for name, array in theirs.state_dict().items()})
    sequences = [np.random.default_rng(length).integers(1, 50, length).tolist() for length in (3, 64, 20)]
    with torch.inference_mode():
        expected = [theirs(torch.tensor([ids])).logits.softmax(-1)[0].tolist() for ids in sequences]
    np.testing.assert_allclose(ours.probabilities(sequences), expected, atol=2e-3)


def test_damaged_files_are_named(tmp_path):
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="cannot be read"):
        EntailmentModel(str(tmp_path), "main")
