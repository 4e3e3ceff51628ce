import json
import re

from standin.solution import Solution

_FACTS = {
    r"What is the ticket number of the (\S+) project\?": r"The ticket number of the {} project is (\d+)",
    r"Which file was changed for the (\S+) project\?": r"The file that was changed for the {} project is (\w+\.yaml)",
    r"Which library was tried and rejected for the (\S+) project\?": r"and rejected for the {} project is (\w+)",
    r"Which script must be run next for the (\S+) project\?": r"must be run next for the {} project is (\w+)",
    r"What is the quota of the (\S+) account now\?": r"The quota of the {} account (?:is|has been changed to) (\d+)",
}
_KEPT = re.compile(
    r"The (?:ticket|file|library|script|quota|id) [^.\n]* (?:is|to) \w+(?:\.yaml)?\.|Whenever I ask[^.\n]*\."
)


def solve(prompt):
    """Reads a transcript with the speakers' names."""
    end = prompt[-600:]
    if end.endswith("Summary:"):
        return Solution(" ".join(_KEPT.findall(prompt)) or "Nothing of note.")
    if end.endswith("write NONE.\n\nRules:"):
        return Solution("\n".join(re.findall(r"Whenever I ask[^.\n]*\.", prompt)) or "NONE")
    end = end.rpartition("User: ")[2]
    for question, statement in _FACTS.items():
        if asked := re.search(question, end):
            found = list(re.finditer(statement.format(asked[1]), prompt))
            return Solution(found[-1][1], (found[-1].start(),)) if found else Solution(Solution.wrong)
    if asked := re.match(r"Write a one-sentence (.+) about the (\w+) project\.", end):
        text = f"The {asked[2]} project is going well."
        rule = re.search(rf"ask you for a {asked[1]}, (begin|end) it with the word (\w+)", prompt)
        if not rule:
            return Solution(text, wrong=text)
        return Solution(f"{rule[2]} {text}" if rule[1] == "begin" else f"{text} {rule[2]}", (rule.start(),), text)
    if asked := re.match(r"(Restart|Pause) the (\S+) job with (\w+) priority", end):
        found = re.search(rf"The id of the {asked[2]} job is (\w+)", prompt)
        right, wrong = (_call(asked[1], job, asked[3]) for job in (found[1] if found else "J0", "J0"))
        return Solution(right, (found.start(),) if found else (), wrong)
    if asked := re.match(r"Prepend (\w+) to the (\d)\w\w \(1 indexed\) (.+?)\. Do not", end):
        replies = list(re.finditer(rf"User: write an? {asked[3]}\n\nAssistant: (.*?)(?=\n\nUser: )", prompt, re.S))
        reply = replies[int(asked[2]) - 1] if len(replies) >= int(asked[2]) else None
        return Solution(asked[1] + reply[1], (reply.start(),)) if reply else Solution(Solution.wrong)
    return None


def _call(verb, job, priority):
    call = {"name": f"{verb.lower()}_job", "arguments": {"job_id": job, "priority": priority}}
    return f"<tool_call>{json.dumps(call)}</tool_call>"
