"""Replies that say the answer cannot be found."""

import re

from longreach.languages.language import cues
from longreach.scoring.plain_text import plain

_GAP = r"(?:[\w'\",-]{1,30} ){0,3}?"
_FIND = (
    r"(?:determin|find|found|locat|answer|calculat|comput|identif|provid|tell|say|know|deriv|deduc|infer|solv"
    r"|evaluat|ascertain|give|establish|resolv|obtain|confirm|conclude)"
)
_TOLD = r"(?:mention|provid|specif|contain|stat|give|includ|say|defin|indicat|discuss|describ|reveal|list|appear|offer)"
_SOURCE = r"(?:text|passages?|context|documents?|story|stories|information|code|snippet|excerpts?|article|prompt)"
_FACTS = r"(?:information|mentions?|context|details?|reference|indication|data|definition)"
_REFUSAL = re.compile(
    "|".join(
        (
            rf"\b(?:I|we)(?: am| are| was|'m|'re)? {_GAP}(?:cannot|can't|can not|could not|couldn't|unable to"
            rf"|not able to|do not|don't|did not|didn't) {_GAP}(?:{_FIND}|see\b"
            r"|have (?:enough|any|sufficient|the|access))",
            rf"\b(?:cannot|can't|can not|could not|couldn't) be {_GAP}{_FIND}",
            rf"(?:^|[.:] )(?:cannot|can't|unable to|could not) {_GAP}{_FIND}",
            rf"\b(?:not possible|impossible|no way) to {_GAP}{_FIND}",
            rf"\b{_SOURCE} {_GAP}(?:does not|doesn't|do not|don't|did not|never) {_GAP}{_TOLD}",
            r"\b(?:author|writer|narrator) (?:does|did)(?: not|n't) (?:mention|specify|provide|state)\b",
            rf"\bnone of the {_GAP}{_SOURCE}",
            rf"\b(?:no|not enough|insufficient|not sufficient|(?:n't|not) (?:any|enough)) {_GAP}{_FACTS}\b",
            r"(?:\bnot|n't) (?:\w{1,12}ly )?(?:(?:mentioned|specified|stated|defined|determinable)\b"
            r"|(?:provided|given|found)(?=[.,;]|\s?$| (?:in|anywhere|here|explicitly)\b))",
            rf"(?:\bnot|n't) (?:\w{{1,12}} )?in the {_GAP}{_SOURCE}",
            r"\bthere(?: is| are|'s) no (?:such|answer)\b",
            r"\b(?:unanswerable|indeterminate|undetermined)\b|\b(?:is|remains) (?:unknown|undefined|unclear)\b",
            r"\A\W{0,4}(?:answer: )?(?:unknown|n/a|no answer|no idea|not available|not sure)\W{0,4}\Z",
            cues("refusal"),
            # The commonest wordings in Thai and Nepali.
            r"ไม่พบ|ไม่ทราบ|ไม่ได้(?:ระบุ|กล่าวถึง)|उल्लेख (?:गरिएको )?छैन|थाहा छैन|फेला परेन",
        )
    ),
    re.IGNORECASE | re.MULTILINE,
)


def declines(text: str) -> bool:
    """Whether a piece of plain text says that something cannot be found or determined."""
    return _REFUSAL.search(text) is not None


def is_refusal(reply: str) -> bool:
    """Whether a reply says that the answer cannot be found or determined."""
    return declines(plain(reply).strip())
