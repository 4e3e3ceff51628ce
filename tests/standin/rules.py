"""What the services refuse. Each function takes a model's name and a request, and returns the error's words or None."""

import re


def gpt_version(model):
    found = re.search(r"gpt-(\d)(?:\.(\d))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def chat_completions(model, body):
    effort = body.get("reasoning_effort")
    thinks = effort != "none" if gpt_version(model) >= (5, 6) else gpt_version(model) >= (5, 4) and effort
    if body.get("tools") and thinks and "transforms" not in body:  # OpenRouter picks the route itself.
        return (
            f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    for index, message in enumerate(body["messages"]):
        if "reasoning_content" in message and not re.search("deepseek|kimi", model):
            return f"messages.{index}: property 'reasoning_content' is unsupported"
        if message["role"] == "assistant" and not message.get("reasoning_content"):
            if "deepseek" in model and body.get("tools"):
                return "The `reasoning_content` in the thinking mode must be passed back to the API."
            if "kimi" in model and message.get("tool_calls"):
                return f"thinking is enabled but reasoning_content is missing in assistant tool call message {index}"
    return _openai(model, effort or body.get("reasoning", {}).get("effort"), body["messages"], body)


def responses(model, body):
    for index, item in enumerate(body["input"]):
        if "phase" in item and (item.get("role") != "assistant" or (0, 0) < gpt_version(model) < (5, 3)):
            return f"Unknown parameter: 'input[{index}].phase'."
    return _openai(model, body.get("reasoning", {}).get("effort"), body["input"], body)


def messages(model, body):
    kind = body.get("thinking", {}).get("type")
    if kind == "disabled" and re.search("sonnet-5-[56]|opus-5-[56]", model):
        return '"thinking.type.disabled" is not supported for this model.'
    if kind == "between_tools" and "sonnet-5-5" not in model:
        return '"thinking.type.between_tools" is not supported for this model.'
    return _first(_claudes_tool(tool["name"], tool["input_schema"]) for tool in body.get("tools", ()))


def gemini(model, body):
    thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
    if "-pro" in model and thinking.get("thinkingBudget") == 0:
        return "Budget 0 is invalid. This model only works in thinking mode."
    if "-pro" in model and thinking.get("thinkingLevel") == "MINIMAL":
        return "Thinking level MINIMAL is not supported for this model."
    parts = [part for content in body["contents"] for part in content["parts"]]
    calls, results = ([p[key].get("id") for p in parts if key in p] for key in ("functionCall", "functionResponse"))
    if "gemini-2" in model and any(calls + results):
        return "Invalid JSON payload received. Unknown name \"id\" at 'contents[1].parts[0].function_call'."
    if "gemini-3" in model and not (all(calls) and calls == results):
        return "Each function response must have the id of its function call."
    return None


def _openai(model, effort, items, body):
    if (effort in ("none", "minimal") and re.search("gpt-6.*astra", model)) or (effort, model) == ("none", "gpt-5"):
        return f"Unsupported value: 'reasoning_effort' does not support '{effort}' with this model."
    for item in items:
        if item.get("role") == "assistant" and "prompt_cache_breakpoint" in str(item.get("content")):
            return "Invalid value: the assistant's text takes no breakpoint."
    functions = [tool.get("function", tool) for tool in body.get("tools", ())]
    check = _claudes_tool if "claude" in model else _tool
    return _first(check(function["name"], function["parameters"]) for function in functions)


def _tool(name, schema):
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        return "Invalid 'tools[0].name': string does not match pattern."
    if schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"} or "properties" not in schema:
        return f"Invalid schema for {name}: it must be an object with properties, and no union, at the top level."
    if any(node.get("type") == "array" and "items" not in node for node in _nodes(schema)):
        return f"Invalid schema for {name}: array schema missing items."
    return None


def _claudes_tool(name, schema):
    keys = [key for node in _nodes(schema) for key in node.get("properties", ())]
    if not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in keys):
        return "tools.0.custom.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"
    return _tool(name, schema)


def _nodes(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for node in [*inner, schema.get("items")]:
        if isinstance(node, dict):
            yield from _nodes(node)


def _first(errors):
    return next(filter(None, errors), None)
