"""Formulae on one line, in LaTeX's notation for fractions, roots and indices."""

from typing import Any

from longreach.sources.documents.formats.office.markup import tag_of

#: What stands before and after each part of a formula in Office's markup.
OFFICE_MARKS = {
    "num": (r"\frac{", "}"),
    "den": ("{", "}"),
    "sup": ("^{", "}"),
    "sub": ("_{", "}"),
    "lim": ("_{", "}"),
    "rad": (r"\sqrt{", "}"),
    "deg": ("[", "]"),
    "fName": ("", " "),
    "bar": (r"\overline{", "}"),
}
_MATHML = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "mover": "{}^{{{}}}",
    "munder": "{}_{{{}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
}
#: What parts the rows of a matrix, the cells of a row, and formulae that stand under one another.
_JOINTS = {"m": r" \\ ", "eqArr": r" \\ ", "mtable": r" \\ ", "mr": " & ", "mtr": " & ", "oMathPara": "\n"}


def office_formula(element: Any) -> str:
    tag = tag_of(element)
    if tag == "t":
        return str(element.text or "")
    parts = [office_formula(child) for child in element if not tag_of(child).endswith("Pr")]

    def sign(name: str, usual: str) -> str:
        return next((value for found in element.iterfind(f"*/{{*}}{name}") for value in found.values()), usual)

    if tag == "d":
        return sign("begChr", "(") + sign("sepChr", "|").join(parts) + sign("endChr", ")")
    text = _JOINTS.get(tag, "").join(parts)
    if tag == "nary":
        return sign("chr", "∫") + text
    if tag == "acc":
        return text + sign("chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
    before, after = OFFICE_MARKS.get(tag, ("", ""))
    return before + text + after if text else ""


def mathml_formula(element: Any) -> str:
    tag = tag_of(element)
    parts = [mathml_formula(child) for child in element if not tag_of(child).startswith("annotation")]
    if tag in _MATHML:
        return _MATHML[tag].format(*parts, "", "", "")
    if tag == "mfenced":
        return str(element.get("open", "(") + ",".join(parts) + element.get("close", ")"))
    text = (element.text or "").strip() + _JOINTS.get(tag, "").join(parts)
    return rf"\sqrt{{{text}}}" if tag == "msqrt" else text
