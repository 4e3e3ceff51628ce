"""A company's proxy that refuses the hub. It is on loopback, and forwards nothing."""

from contextlib import contextmanager

import pytest
from huggingface_hub import close_session
from models.loopback import Loopback

from longreach.core.errors import InputError
from longreach.models.embedders.hub import HubEmbedder
from longreach.models.local.chat import Chat
from longreach.models.local.checkpoints import find_checkpoint
from longreach.models.local.options import Options


@contextmanager
def refusing_proxy():
    """The server knows no CONNECT. The hub's client reads its proxy once, so it is made anew before and after."""
    with Loopback() as proxy, pytest.MonkeyPatch.context() as patch:
        patch.setenv("https_proxy", proxy.url)
        patch.setenv("no_proxy", "127.0.0.1")
        close_session()
        try:
            yield
        finally:
            close_session()


def test_an_embedder_that_cannot_be_fetched_is_refused_in_a_line():
    with refusing_proxy(), pytest.raises(InputError, match="Check the name and the connection"):
        HubEmbedder("acme/encoder")


def test_a_local_model_names_the_way_to_do_without_the_hub():
    from tiny_models import SMOL  # It skips the test without torch and transformers.

    checkpoint = find_checkpoint(SMOL)
    with refusing_proxy():
        with pytest.raises(InputError, match=r"ProxyError.*HF_HUB_OFFLINE=1"):
            find_checkpoint(SMOL)
        with pytest.raises(InputError, match=r"Cannot load the tokenizer.*HF_HUB_OFFLINE=1"):
            Chat(checkpoint, Options())
