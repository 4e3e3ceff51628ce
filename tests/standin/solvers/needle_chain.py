import re

from standin.solution import Solution

NUMERIC = re.compile(r"The value of Needle (\d+) is equal to (?:the value of Needle (\d+) (plus|minus) )?(\d+)\.")
CODE = re.compile(
    r" get_value_of_needle_(\d+)\((?:void)?\).*\n\s+(?:return )?(?:get_value_of_needle_(\d+)\(\) ([+-]) )?(\d+)"
)


def solve(prompt):
    if "What is the value of Needle 0?" in prompt:
        pattern, subject = NUMERIC, "the value of Needle 0 is"
    elif "What value is returned by get_value_of_needle_0()?" in prompt:
        pattern, subject = CODE, "`get_value_of_needle_0()` returns"
    else:
        return None
    needles = {match[1]: match for match in pattern.finditer(prompt)}
    label, value, used = "0", 0, []
    while label is not None:
        if label not in needles or len(used) > len(needles):
            return Solution(Solution.wrong)
        used.append(needles[label].start())
        _, label, sign, amount = needles[label].groups()
        value += -int(amount) if sign in ("minus", "-") else int(amount)
    return Solution(f"I followed {len(used)} needles. So {subject} {value}.", tuple(used))
