"""Fits a question to documents whose secrets were masked."""

from dataclasses import replace

from longreach.core.errors import InputError
from longreach.sources.questions.question import Question
from longreach.sources.secrets.gate import MASK, replaced
from longreach.tasks.documents.library import Library


def without_secrets(question: Question, library: Library) -> Question:
    """Return the question with its quotations masked as its documents are, or raise why it cannot be asked."""
    gate, uncounted = library.collection.gate, library.collection.gate.fork()
    files = [file for scope in library.scopes(question.documents) for file in scope]
    places = {file.path for file in files} if question.documents else None

    def masked_quote(quote: str) -> str:
        quote = uncounted.masked(quote)
        values = gate.values_in(quote, places)
        # A weak password may be a word that the documents also use in another sense.
        return replaced(quote, values) if values and not any(quote in file.text for file in files) else quote

    quotes = tuple(map(masked_quote, question.quotes))
    for answer in question.answers:
        if gate.hides(answer, places) and (MASK in answer or not any(library.holds(q, answer) for q in quotes)):
            raise InputError("its answer was masked as a secret; --keep-secrets asks it")
    if uncounted.masked(question.text) != question.text:
        raise InputError("the question holds a secret; --keep-secrets asks it")
    tags, others = tuple(map(uncounted.masked, question.tags)), uncounted.masked_json(dict(question.others))
    # A document may be named by a link with a key in it.
    named = zip(question.documents, library.scopes(question.documents), strict=False)
    documents = tuple(name if uncounted.masked(name) == name else scope[0].path for name, scope in named)
    return replace(
        question, schema=uncounted.masked(question.schema), documents=documents, quotes=quotes, tags=tags, others=others
    )
