"""Take the documentation off a repository's functions, and make descriptions of it."""

import re

from longreach.sources.code.outline import Definition
from longreach.sources.code.repository import SourceFile
from longreach.tasks.repository.planting import words_of

_MARKS = re.compile(r"^[ \t]*(?:/\*+!?|\*+(?!/)|//[/!]?|#+|[rRuU]?(?:\"\"\"|'''))? ?|(?:\*+/|\"\"\"|''')[ \t]*$", re.M)
# The description ends where the parameters, an example or a remark for maintainers begins.
_END = re.compile(
    r"^\s*(?:[@:\\]\w|\.\. |>>>|```|# |-{3}|<(?:param|returns|pre|example)|(?:Args|Arguments|Parameters|Returns|Raises"
    r"|Examples?|Usage|See also|TODO|FIXME|XXX|NOTE|Deprecated|nolint|go|eslint)(?::|\(|-\w|$))",
    re.M,
)
_MARKUP = re.compile(r"</?(?:p|b|i|em|strong|code|summary|remarks|c|ul|ol|li)>|(?::\w+)+:(?=`)")
_LONGEST = 500


def without_docs(file: SourceFile) -> SourceFile:
    """Return the file without the documentation of any function, so that no function stands out for lacking it."""
    kept, at = [], 0
    for function in file.functions:
        if function.doc:
            start, end = function.doc
            only_statement = end > function.end
            kept.append(file.text[at:start])
            if only_statement:
                kept.append(re.sub(r"(?s)\S.*", "...\n", file.text[start:end]))
            at = end
            while start > function.code_start and not only_statement and file.text.startswith("\n", at):
                at += 1
    return SourceFile.parse(file.path, "".join([*kept, file.text[at:]])) or file


def description_of(file: SourceFile, function: Definition) -> str:
    """Return the opening of a function's documentation as plain sentences."""
    text = _MARKS.sub("", file.text[slice(*function.doc)] if function.doc else "").replace("@description", "")
    text = _END.split(_MARKUP.sub("", re.sub(r"\{@\w+\s+#?([^{}]*)\}", r"\1", text)), 1)[0]
    paragraphs = [" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text.strip())]
    while paragraphs[1:] and (sum(map(len, paragraphs)) > _LONGEST or paragraphs[-1].endswith(":")):
        paragraphs.pop()
    return " ".join(paragraphs)[: 2 * _LONGEST]


def without_name(description: str, name: str) -> str:
    """Go's comments open with the function's name."""
    if name not in description:  # Compiling patterns for each function of a large repository takes seconds.
        return description
    plain = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    as_code = rf"`+\.?{plain}(?:\(\))?`+|{plain}\(\)"
    opened = re.sub(rf"^(?:{as_code}|{plain})(?= )", "This function", description)
    # A name of one word is left where the sentence uses it as that word.
    return re.sub(f"{as_code}|{plain}" if words_of(name)[1:] else as_code, "this function", opened)
