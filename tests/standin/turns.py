"""What the stand-in server knows of conversations: the services' rules, a chat template, and tool calls."""

import json
import re

_LABELS = {"user": "User: ", "assistant": "Assistant: ", "tool": "Tool result: ", "system": ""}


def is_conversation(messages):
    return sum(message["role"] == "user" for message in messages) > 1


def broken_rule(messages, tools=()):
    """The strictest rules that any service has for OpenAI's format. Returns the first that is broken."""
    turns = messages[messages[0]["role"] == "system" :]
    turns = turns[:-1] if turns[-1]["role"] == "assistant" else turns  # The reply's opening words.
    before, waiting, seen = None, [], set()
    for message in turns:
        role, calls = message["role"], message.get("tool_calls", [])
        allowed = ["tool"] if waiting else ["user"] if before in (None, "assistant") else ["assistant"]
        if role not in allowed:
            return f"{role} after {before}"
        if not calls and not message["content"].strip():
            return f"an empty message from the {role}"
        if re.search("[\ufdd0-\ufdef]", json.dumps(message, ensure_ascii=False)):
            return "a noncharacter"
        if role == "tool" and message["tool_call_id"] != waiting.pop(0):
            return "a result that is not its call's"
        for call in calls:
            if call["id"] in seen or not re.fullmatch(r"[A-Za-z0-9]{9}", call["id"]):
                return "a bad or repeated id"
            if not isinstance(json.loads(call["function"]["arguments"]), dict):
                return "arguments that are not an object"
            if not tools or not re.fullmatch(r"[A-Za-z][\w-]{0,63}", call["function"]["name"], re.A):
                return "a call without tools, or with a bad name"
            seen.add(call["id"])
            waiting.append(call["id"])
        before = role
    return None if before == "user" else "the last message is not the user's"


def transcript(messages):
    return "\n\n".join(_LABELS[message["role"]] + body(message) for message in messages)


def body(message, tools=True):
    calls = (json.dumps(call["function"]) for call in message.get("tool_calls", []) if tools)
    return message["content"] + "".join(f"\n<tool_call>\n{call}\n</tool_call>" for call in calls)


def reply_message(text, offered):
    """A server that was offered tools turns the model's tags into calls."""
    found = re.findall(r"<tool_call>(.*?)</tool_call>", text) if offered else []
    functions = [{**call, "arguments": json.dumps(call["arguments"])} for call in map(json.loads, found)]
    calls = [{"id": f"call_{n}", "type": "function", "function": function} for n, function in enumerate(functions)]
    return (
        {"role": "assistant", "content": None, "tool_calls": calls} if calls else {"role": "assistant", "content": text}
    )
