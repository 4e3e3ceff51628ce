"""Questions on the documents of standin.firms."""

import re

from standin.solution import Solution

_QUESTION = re.compile(
    r'(?:Question|User): (?:In the document ".*": )?'
    r"(?:Who|What) is the (auditor|tax code) of (the supplier of )?(\w+) Ltd\?"
)


def solve(prompt):
    if not (asked := _QUESTION.findall(prompt)):
        return None
    fact, indirect, firm = asked[-1]
    used = []
    if indirect and (link := re.search(rf"The supplier of {firm} Ltd is (\w+) Ltd\.", prompt)):
        firm, indirect, used = link[1], "", [link.start()]
    found = re.search(rf"The {fact} of {firm} Ltd is ([\w ]+)\.", prompt)
    if indirect or not found:
        return Solution("NOT FOUND" if "NOT FOUND" in prompt else Solution.wrong)
    reply = found[1]
    if 'After "Source:"' in prompt:
        source = re.findall(r"\[Document (\d+)\]", prompt[: found.start()])[-1]
        reply = f'Answer: {reply}\nSource: {source}\nQuote: "{found[0]}"'
    return Solution(reply, (*used, found.start()))
