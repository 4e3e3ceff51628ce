"""Set a model's thinking apart from its answer, so that nothing in the thinking earns credit."""

import re

_NAME = r"(?:[a-z]{1,12}[:|_])?(?:think|thinking|thoughts?|reason|reasoning|analysis|reflection|scratchpad"
_NAME += r"|inner_monologue)(?:[:_][a-z]{1,12})?"
_HARMONY = r"(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>"
#: In gpt-oss's format, thinking ends where the final message or a tool call begins.
_HARMONY_CLOSING = (
    rf"{_HARMONY}(?:final(?: ?<\|constrain\|>\w+)?<\|message\|>|(?:analysis|commentary)(?= to=))"
    r"|<\|end\|><\|start\|>assistant(?= to=)"
)
#: The marks that open and close thinking. Those without brackets are what a server leaves when it drops special tokens.
_SPELLINGS = (
    (rf"<{_NAME}(?: [^<>\n]{{0,80}})?>|&lt;{_NAME}&gt;", rf"</{_NAME} ?>|&lt;/{_NAME}&gt;"),
    (r"<\|thinking\|>", r"<\|/thinking\|>"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (rf"{_HARMONY}(?:analysis|commentary)<\|message\|>", _HARMONY_CLOSING),
    (
        r"(?-i:\A\s*(?:assistant)?analysis(?=[A-Z][a-z ]|[\u3040-\u9fff])|assistantanalysis(?! to=))",
        "(?-i:assistant(?:final|(?:analysis|commentary)(?= to=)))",
    ),
    (r"<\|channel>thought|(?-i:\Athought\n)", r"<channel\|>"),  # Gemma
    ("<unused94>thought", "<unused95>"),  # MedGemma
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|think\|>", r"(?:<\|end\|><\|begin\|>assistant)?<\|content\|>"),  # Solar
    (r"\A\s*Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    (r"\A\s*Thinking\.\.\.\n", r"\.\.\.done thinking\."),  # Ollama's command line
)
#: Openings whose closing is ordinary text, and so closes only the thinking that its own opening began.
_PAIRED = (
    (r"\A\s*Here(?: is|'s) my thought process:", r"Here(?: is|'s) my response:"),  # Granite
    (r"\A\s*## Thinking\n", r"## Final Response"),  # HuatuoGPT
    (r"\A\s*```think(?:ing)?\n", r"\n```"),
    (r'\A\s*<details type="reasoning"[^<>]{0,80}>', "</details>"),  # Open WebUI
    (r"\A\s*\*Thinking\.\.\.\*\n\n(?=>)", r"\n(?=[^>\n])"),  # Poe
)
_MARK = re.compile(
    f"(?P<open>{'|'.join(opening for opening, _ in _SPELLINGS)})|{'|'.join(closing for _, closing in _SPELLINGS)}",
    re.IGNORECASE,
)
_AROUND_ANSWER = re.compile(
    r"<\|(?:(?:START|END)_(?:RESPONSE|TEXT)|(?:begin|end)_of_solution|return|end)\|>"
    r"|</?response>|\[END FINAL RESPONSE\]"
)
_ONLY_TOKENS = re.compile(r"(?:\s|<[|｜][^<>\s]{1,40}>)*+")
_DELIBERATES = re.compile(
    r"\A\s*(?:(?:okay|ok|alright|hmm+)[,.]|(?:so,? |first,? )?(?:the user|(?:we|i) (?:need|have) to|let me)\b"
    r"|we are (?:asked|given)|thinking\b|嗯|好的?，|首先，|用户)"
    r"|\b(?:wait,|hmm+\b|let me (?:just )?(?:double.check|check|think|verify"
    r"|re-?read|re-?check|confirm|make sure|look))",
    re.IGNORECASE,
)


def split_thinking(text: str, opened: bool = False) -> tuple[str, str]:
    """Split a reply into its answer and its thinking. A text without marks comes back unchanged.

    Thinking that is never closed runs to the end. A closing mark on its own ends thinking that the chat template
    opened, so all that came before it is thinking. `opened` says that the template is known to open thinking. But such
    a mark at the very end, after words that are not worded as thinking, is a stray one.
    """
    for opening, closing in _PAIRED:
        if (begun := re.match(opening, text)) and (ended := re.compile(closing).search(text, begun.end())):
            return _AROUND_ANSWER.sub("", text[ended.end() :]).strip(), text[begun.end() : ended.start()].strip()
    answer: list[str] = []
    thinking: list[str] = []
    inside, start = opened, 0
    for mark in _MARK.finditer(text):
        if _is_quoted(mark):
            continue
        (thinking if inside else answer).append(text[start : mark.start()])
        if not inside and not mark["open"] and not _is_stray(mark, start):
            thinking.extend(answer)
            answer.clear()
        inside = bool(mark["open"])
        start = mark.end()
    if not start and not opened:
        return text, ""
    (thinking if inside else answer).append(text[start:])
    thoughts = "\n\n".join(part.strip() for part in thinking if part.strip())
    return _AROUND_ANSWER.sub("", "".join(answer)).strip(), thoughts


def begins_inside_thinking(text: str) -> bool:
    """Tell whether a reply closes thinking that it never opened, which shows that the chat template opens it."""
    first = next((mark for mark in _MARK.finditer(text) if not _is_quoted(mark)), None)
    return first is not None and not first["open"] and bool(text[: first.start()].strip())


def deliberates(text: str) -> bool:
    """Tell whether a text is worded as thinking. An unfinished reply has no other sign of thinking left open."""
    return _DELIBERATES.search(text) is not None or any(re.match(opening, text) for opening, _ in _PAIRED)


def _is_stray(closing: re.Match[str], start: int) -> bool:
    return _ONLY_TOKENS.fullmatch(closing.string, closing.end()) is not None and not deliberates(
        closing.string[start : closing.start()]
    )


def _is_quoted(mark: re.Match[str]) -> bool:
    return mark.string[mark.start() - 1 : mark.start()] == "`" == mark.string[mark.end() : mark.end() + 1]
