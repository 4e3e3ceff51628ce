"""Questions on the documents of standin.contracts. Where the prompt names none, the first contract is read."""

import json
import re

from standin.solution import Solution

_ASKED = re.compile(r'Question: (?:In the document "([^"]+)": )?(.*(?:this (?:agreement|document)|parties).*)')


def solve(prompt):
    if "contract-" not in prompt or not (asked := _ASKED.findall(prompt)):
        return None
    name, question = asked[-1]
    parts = re.split(r"\[Document: (.*)\]\n", prompt)
    text = "\n".join(own for title, own in zip(parts[1::2], parts[2::2], strict=True) if title == (name or parts[1]))
    found = {
        key: match[1]
        for key, pattern in {
            "parties": r"made between (.*?Ltd)\.",
            "law": r"the law of (\w+)\.",
            "fee": r"fee is (\d+)",
            "renewal": r"renews for (\d+ years)",
            "clause": r"(shall not compete)",
        }.items()
        if (match := re.search(pattern, text))
    }
    question = question.lower()
    if "compete" in question:
        return Solution("Yes" if "clause" in found else "No", wrong="No")
    if "json" in prompt.rpartition("Question:")[2].lower():
        terms = {"law": found.get("law"), "fee": int(found.get("fee", 0)), "renewal": found.get("renewal")}
        return Solution(json.dumps(terms))
    if "summar" in question:
        return Solution(" ".join(re.findall(r"[^.\n]*(?:made between|yearly fee|governed by)[^.]*\.", text)))
    key = "parties" if "parties" in question else "renewal" if "renew" in question else "law"
    return Solution(re.sub(r", | and ", "\n", found.get(key, "The agreement does not say.")))
