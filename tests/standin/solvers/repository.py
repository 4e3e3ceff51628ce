import re

from standin.solution import Solution

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def solve(prompt):
    if asked := re.search(
        r"Question: What (?:value does (\w+)\(\) return|is the value of (\w+))\?\nFollow the", prompt
    ):
        return follow(prompt, asked[1] or asked[2])
    if asked := re.search(r'one of these functions says: "(.*)"', prompt):
        return find(prompt, asked[1])
    return None


def follow(prompt, name):
    """Read functions and constants of any language that are a number, or another name plus or minus a number."""
    value, used = 0, []
    while name:
        head = rf"(?<![\w.:]){name}(?:\((?:void)?\)(?:[^\n+-]*|.*-> i32.*)\n\s*\{{?\s*(?:return )?|(?:: i32)? = | \()"
        found = re.search(head + r"(?:(?:\w+(?:\.|::))?([A-Za-z]\w+)(?:\(\))? ([+-]) )?(\d+)\b", prompt)
        if not found:
            return Solution(Solution.wrong)
        used.append(found.start())
        name, value = found[1], value + int(found[3]) * (-1 if found[2] == "-" else 1)
    return Solution(f"Answer: {value}", tuple(used))


def find(prompt, description):
    """Understands the functions of `standin.repositories`, whose documentation spells out a number in their code."""
    number = "".join(str(DIGITS.index(word)) for word in re.findall(r"\w+", description) if word in DIGITS)
    found = re.search(rf"(\w+)(?: = )?\([^\n]*\n(?: *\{{\n)?[^\n]*\* {number}\b", prompt)
    return Solution(f"Answer: {found[1]}", (found.start(),)) if found and number else Solution(Solution.wrong)
