"""The request for a judge's verdict, and the reasons why none came."""

import json
from collections.abc import Mapping, Sequence

from longreach.core.calls import Reply, Request

#: How the reason for no verdict begins where the call failed. Its failure follows.
CALL_ENDED = "the judge's call ended in"
#: How the reason for no verdict begins where the judge's model failed the exam.
EXAM_FAILED = "the judging model failed its exam"
NO_REASON = "the judge gave no reason"


class FailedCall(str):
    """The reason for no verdict, where the call to the judge failed."""


class FailedExam(str):
    """The reason for no verdict, where the judge's model failed its exam."""


def verdict_request(template: str, fields: Mapping[str, object], verdicts: Sequence[str] = ()) -> Request:
    """Put the fields at the template's `{data}`. Ask for one of the `verdicts` in JSON, or without any, for words."""
    # As a JSON string, a reply cannot end its own quotation or start a line of the prompt.
    prompt = template.format(data=json.dumps(fields, ensure_ascii=False, indent=0))
    if not verdicts:
        return Request((prompt,), 160, prefill="Verdict:", role="judge", reusable=True)
    properties = {"reason": {"type": "string"}, "verdict": {"type": "string", "enum": list(verdicts)}}
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    return Request((prompt,), 160, prefill='{"reason": "', schema=schema, role="judge", reusable=True)


def why_no_verdict(said: Reply) -> str:
    if said.failure:
        return FailedCall(f"{CALL_ENDED} {said.failure}: {said.reason}")
    return f"the judge gave no usable verdict: {said.text[:200]!r}"
