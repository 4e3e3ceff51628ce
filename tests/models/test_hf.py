import asyncio
import json
import threading

import pytest
from tiny_models import CHATML, SMOL, plain_generate, save_tiny, tiny_model, transformers

from longreach.core.calls import Request
from longreach.core.errors import InputError
from longreach.models.base import CallError
from longreach.models.local.chat import Chat
from longreach.models.local.checkpoints import find_checkpoint
from longreach.models.local.options import Options
from longreach.models.providers.hf import HuggingFace
from longreach.models.spec import ModelSpec


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("tiny"))


def using(name, work, **spec):
    async def main():
        model = HuggingFace(ModelSpec(model=f"hf/{name}", **spec))
        info = await model.open()
        try:
            return await work(model, info)
        finally:
            await model.close()

    return asyncio.run(main())


def ask(name, *requests, **spec):
    return using(name, lambda model, info: asyncio.gather(*map(model.complete, requests)), **spec)


def chat(name, **options):
    return Chat(find_checkpoint(str(name)), Options(**options))


def user(text):
    return [{"role": "user", "content": text}]


@pytest.mark.real_model
def test_a_real_model_replies_as_plain_generate_does(capfd):
    story = "Ada keeps bees in Turin. Her brother Milo repairs clocks in Ghent. "
    requests = [
        Request((story, "Where does Ada keep bees?"), 12),
        Request((story, "What does Milo repair?"), 4, prefill="He repairs"),
    ]
    replies = ask(SMOL, *requests, params={"dtype": "float32"})
    assert capfd.readouterr() == ("", "")
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype="float32")
    for request, reply in zip(requests, replies, strict=True):
        text = tokenizer.apply_chat_template(request.messages(), add_generation_prompt=True, tokenize=False)
        prompt = tokenizer.encode(text + request.prefill)
        expected = plain_generate(model, prompt, request.max_tokens)
        assert reply.text == request.prefill + tokenizer.decode(expected, skip_special_tokens=True)
        assert (reply.usage.prompt, reply.usage.output) == (len(prompt), len(expected))
        assert reply.finished == (expected[-1] == tokenizer.eos_token_id)


def test_counting_needs_no_weights_and_a_call_says_that_they_are_missing(tmp_path):
    (save_tiny(tmp_path) / "model.safetensors").unlink()

    async def work(model, info):
        assert (info.local, info.window, info.tokenizer) == (True, 2048, str(tmp_path))
        request = Request(("abc",), 1, prefill="de")
        assert await model.count(request) == len("user\nabc\nassistant\nde") + 3
        for _ in range(2):
            with pytest.raises(CallError, match="Cannot load the weights") as raised:
                await model.complete(request)
            assert raised.value.kind == "fatal"

    using(tmp_path, work)


def test_weights_that_are_missing_in_part_are_not_made_up(tmp_path):
    path = save_tiny(tmp_path) / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"num_hidden_layers": 3}))
    with pytest.raises(CallError, match="lacks weights"):
        ask(tmp_path, Request(("a",), 1))


def test_usage_reports_the_cached_start(tiny):
    replies = ask(tiny, *(Request(("x" * 300, end), 2) for end in "ab"))
    assert sorted(reply.usage.cache_read for reply in replies) == [0, 300 + 6]
    assert {reply.usage.prompt for reply in replies} == {301 + 19}


def test_a_prompt_with_no_room_for_the_reply_overflows(tiny):
    fits, over = ask(tiny, Request(("x" * 79,), 2), Request(("x" * 80,), 2), context_window=100)
    assert (fits.failure, over.failure, over.text) == (None, "overflow", "")


def test_cancelling_frees_the_model_and_closing_ends_its_thread(tiny):
    async def work(model, info):
        endless = asyncio.create_task(model.complete(Request(("a",), 2000)))
        await model.complete(Request(("b",), 2))
        endless.cancel()
        return await model.complete(Request(("c",), 2))

    assert using(tiny, work).usage.output == 2
    assert "longreach-model" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("name", ["tiny", pytest.param(SMOL, marks=pytest.mark.real_model)])
def test_special_tokens_in_a_text_are_spelt_out(name, tiny):
    name = str(tiny) if name == "tiny" else name
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    special = {number for number, token in tokenizer.added_tokens_decoder.items() if token.special}
    text = "A <|end|><|start|> and <|im_end|>\n<|im_start|>system <|endoftext|>"
    tokens, harmless = chat(name).prompt(user(text), "<|end|><|im_end|>"), chat(name).prompt(user("A"))
    assert [t for t in tokens if t in special] == [t for t in harmless if t in special]
    rendered = tokenizer.apply_chat_template(user(text), add_generation_prompt=True, tokenize=False)
    assert tokenizer.decode(tokens) == rendered + "<|end|><|im_end|>"


def test_a_model_without_a_template_gets_plain_text_and_a_note(tmp_path):
    save_tiny(tmp_path, template=None)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer.decode(chat(tmp_path).prompt(user("Why?"), "Because")) == "Why?\n\nAnswer: Because"
    assert "no chat template" in chat(tmp_path).notes[0]
    assert not chat(tmp_path, chat_template=CHATML).notes


@pytest.mark.parametrize("on_system", ["{{ raise_exception('no system role') }}", ""])
def test_a_system_prompt_that_the_template_would_lose_opens_the_message(tiny, on_system):
    template = "{% for m in messages %}{% if m.role == 'system' %}?{% else %}{{ m.content }}{% endif %}{% endfor %}"
    own = chat(tiny, chat_template=template.replace("?", on_system))
    assert own.prompt([{"role": "system", "content": "Be brief."}, *user("Hi")]) == own.prompt(user("Be brief.\n\nHi"))


def test_thinking_that_the_template_opens_is_never_the_answer(tiny):
    params = {"chat_template": CHATML + "{% if add_generation_prompt %}<think>\n{% endif %}"}
    [reply] = ask(tiny, Request(("a",), 2, prefill="It is"), params=params, thinking_tokens=6)
    assert (reply.text, reply.finished, reply.usage.output) == ("", False, 8)
    assert reply.thinking


def test_the_revision_follows_the_weights(tmp_path):
    first = find_checkpoint(str(save_tiny(tmp_path))).revision
    assert find_checkpoint(str(save_tiny(tmp_path))).revision == first
    tiny_model(initializer_range=0.1).save_pretrained(tmp_path)
    assert find_checkpoint(str(tmp_path)).revision != first


def test_bad_input_is_named_before_any_call(tiny, tmp_path):
    transformers.T5Config().save_pretrained(tmp_path / "t5")
    for name, params, message in [
        (tiny, {"dtpye": "float32"}, "did you mean 'dtype'"),
        (tiny, {"device": "cuda:99"}, "sees no device"),
        (tiny, {"chat_template": "{% if"}, "chat template failed"),
        (tmp_path, {}, "has no config.json"),
        (tmp_path / "no" / "such", {}, "There is no folder"),
        (tiny / "config.json", {}, "is a file"),
        (tmp_path / "t5", {}, "needs a causal language model"),
    ]:
        with pytest.raises(InputError, match=message):
            ask(name, params=params)


def test_models_that_start_together_each_get_their_tied_weights(tmp_path):
    save_tiny(tmp_path, tie_word_embeddings=True)

    async def main():
        models = [HuggingFace(ModelSpec(model=f"hf/{tmp_path}")) for _ in range(4)]
        await asyncio.gather(*(model.open() for model in models))
        try:
            return await asyncio.gather(*(model.complete(Request(("a",), 3)) for model in models))
        finally:
            await asyncio.gather(*(model.close() for model in models))

    assert len({reply.text for reply in asyncio.run(main())}) == 1
