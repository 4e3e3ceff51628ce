"""Faults of services. Each takes the server and a call, and returns the response to send in place of the model's."""

import json

from aiohttp import web

from standin.server import http_error

HALF_A_SENTENCE = "Looking through the text, the number that was asked for appears to be"


def limit_of(call):
    return call.get("max_completion_tokens", call.get("max_tokens"))


def altered(server, call, text, *, finish="stop", output=None, **fields):
    """Return a completion with another count of output tokens, or with other top-level fields."""
    body = json.loads(server.completion(call, text or "", finish).text)
    body["choices"][0]["message"]["content"] = text
    if output is not None and "usage" in body:
        body["usage"]["completion_tokens"] = output
    return web.json_response(body | fields)


_NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0}

#: Responses with the status 200 that are not the model's own, whole answer.
FALSE_REPLIES = {
    "empty": lambda server, call: altered(server, call, ""),
    "null": lambda server, call: altered(server, call, None, output=0),
    "blank": lambda server, call: altered(server, call, " \n"),
    "error text": lambda server, call: altered(server, call, "Error: upstream request timed out", usage=_NO_USAGE),
    "counted error text": lambda server, call: altered(server, call, "[502 Bad Gateway] Please try again later."),
    "fallback model": lambda server, call: altered(server, call, "It is 1.", model="small-fallback"),
    "thinking alone": lambda server, call: altered(server, call, "<think>It may be 1.</think>"),
    "limit called stop": lambda server, call: altered(
        server, call, HALF_A_SENTENCE if server.usage else "so " * limit_of(call), output=limit_of(call)
    ),
}
#: Every fault that may strike a single call.
FAULTS = FALSE_REPLIES | {
    "500": lambda server, call: http_error(500),
    "504": lambda server, call: http_error(504, "Gateway Timeout"),
    "429": lambda server, call: http_error(429, headers={"retry-after-ms": "1"}),
    "filter": lambda server, call: server.completion(call, "", "content_filter"),
    "limit": lambda server, call: server.completion(call, HALF_A_SENTENCE, "length"),
    "half a body": lambda server, call: web.Response(text='{"choices": [', content_type="application/json"),
}
