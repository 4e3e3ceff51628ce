"""What `medoid` and `resample` share: collecting votes, and choosing among them."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, Self

from pydantic import field_validator, model_validator

from longreach.core.calls import Reply, Request, Steps, call, embed
from longreach.prompts.as_passages import Inquiry
from longreach.scoring.refusal import is_refusal
from longreach.scoring.words import canonical, words
from longreach.strategies.base import Outcome, Strategy

FEWEST_VOTES, MOST_VOTES = 3, 100
# Two answers in whole sentences agree from this cosine similarity up.
_ALIKE = 0.8
_SENTENCE_WORDS = 5
_NUMBER = re.compile(r"-?\d[\d.]*")
_EMPTY_WORDS = ("the", "a", "it", "its", "s", "that", "is", "was", "are", "were", "in", "of", "answer")


@dataclass(frozen=True)
class Vote:
    """One reply in a vote, with the answer that was read from it."""

    reply: Reply
    #: The answer that the task read from the reply.
    answer: str | None
    question: str

    @property
    def usable(self) -> bool:
        return self.reply.failure is None and (self.reply.finished or self.answer is not None)

    @cached_property
    def abstains(self) -> bool:
        return self.answer is None or is_refusal(self.answer)

    @cached_property
    def key(self) -> str:
        """The answer in canonical form, for counting votes.

        A sentence that only adds a number to the question becomes that number.
        """
        key = canonical(self.answer or "") or self.answer or ""
        known = {*words(self.question), *_EMPTY_WORDS}
        new = [word for word in key.split() if word not in known]
        return new[0] if len(new) == 1 and _NUMBER.fullmatch(new[0]) else key

    def contradicts(self, other: "Vote") -> bool:
        """Return whether each vote has a number that the other lacks, which embeddings would hardly notice."""
        mine, theirs = (set(_NUMBER.findall(vote.key)) for vote in (self, other))
        return bool(mine - theirs and theirs - mine)


class Voting(Strategy):
    """The base of strategies that ask several times and pick one reply. The defaults follow the SWiM paper."""

    votes: int = 3
    #: `reply`: the medoid of the replies' embeddings. `answer`: the commonest extracted answer.
    vote: Literal["reply", "answer"] = "reply"
    #: `drop`: "not found" cannot win while some vote has an answer.
    refusals: Literal["keep", "drop"] = "keep"
    #: `early`: ask no more once the remaining votes cannot change the winner. It implies `vote=answer`.
    stop: Literal["never", "early"] = "never"

    @field_validator("votes")
    @classmethod
    def _can_have_a_winner(cls, votes: int) -> int:
        if votes == 2:
            raise ValueError("two votes always tie, since each is as close to the other; use 3 or more")
        if not FEWEST_VOTES <= votes <= MOST_VOTES:
            raise ValueError(f"a vote takes from {FEWEST_VOTES} to {MOST_VOTES} replies")
        return votes

    @model_validator(mode="before")
    @classmethod
    def _stopping_counts_answers(cls, values: dict[str, object]) -> dict[str, object]:
        return {"vote": "answer", **values} if values.get("stop") == "early" else values

    @model_validator(mode="after")
    def _stopping_is_safe(self) -> Self:
        if self.stop == "early" and self.vote == "reply":
            raise ValueError("stop=early needs vote=answer, since one more reply can always move the medoid")
        return self

    @property
    def embeds(self) -> bool:
        return True

    @abstractmethod
    def requests(self, inquiry: Inquiry) -> Iterator[Request]:
        """Yield the request for each vote in turn, without end."""

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        requests = self.requests(inquiry)
        cast: list[Vote] = []
        while wanted := self._next_round(cast):
            for reply in (yield from call(*islice(requests, wanted))):
                cast.append(Vote(reply, None if reply.failure else inquiry.read(reply), inquiry.question))
        usable = [vote for vote in cast if vote.usable]
        replies = tuple(vote.reply for vote in cast)
        metrics = {"votes": float(len(usable)), "failed_votes": float(len(cast) - len(usable))}
        needed = max(FEWEST_VOTES, self._majority)
        if len(cast) == self.votes and len(usable) < needed:
            return Outcome(_no_result(cast, needed), replies, metrics)
        winner = yield from self._winner(self._candidates(usable))
        confidence = yield from _agreement(winner, usable)
        return Outcome(winner.reply, replies, {**metrics, "confidence": confidence})

    @property
    def _majority(self) -> int:
        return self.votes // 2 + 1

    def _next_round(self, cast: Sequence[Vote]) -> int:
        """Return how many votes to ask for next: all that are left, or with early stopping the fewest that could
        decide.
        """
        left = self.votes - len(cast)
        if self.stop == "never":
            return left
        usable = [vote for vote in cast if vote.usable]
        counts = Counter(vote.key for vote in usable if self._stands(vote))
        first, second, *_ = [*sorted(counts.values(), reverse=True), 0, 0]
        return min(left, max(0, (left - (first - second)) // 2 + 1, self._majority - len(usable)))

    def _stands(self, vote: Vote) -> bool:
        return not vote.abstains if self.refusals == "drop" else self.vote == "reply" or vote.answer is not None

    def _candidates(self, usable: list[Vote]) -> list[Vote]:
        return [vote for vote in usable if self._stands(vote)] or usable

    def _winner(self, votes: list[Vote]) -> Steps[Vote]:
        """Pick the medoid of all the replies or, with `vote=answer`, of the answers that have the most votes."""
        texts = [vote.reply.text if self.vote == "reply" else vote.answer or vote.reply.text for vote in votes]
        counts = Counter(vote.key for vote in votes)
        leaders = [
            i for i, vote in enumerate(votes) if self.vote == "reply" or counts[vote.key] == max(counts.values())
        ]
        if len({texts[i] if self.vote == "reply" else votes[i].key for i in leaders}) == 1:
            return votes[leaders[0]]
        vectors = yield from embed(texts)
        similarity: list[list[float]] = (vectors @ vectors.T).tolist()

        def closeness(row: int) -> float:
            others = (i for i in range(len(votes)) if i != row)
            return sum(
                similarity[row][i] for i in others if self.vote == "reply" or not votes[row].contradicts(votes[i])
            )

        best = max(map(closeness, leaders))
        # Ties go to the first. Rounding must not decide one, or another machine would choose another reply.
        return votes[next(row for row in leaders if closeness(row) >= best - 1e-5)]


def _agreement(winner: Vote, votes: Sequence[Vote]) -> Steps[float]:
    """Return the share of the votes that give the winner's answer. All abstentions count as the same answer."""
    if winner.abstains:
        return sum(vote.abstains for vote in votes) / len(votes)
    answered = [vote for vote in votes if not vote.abstains]
    agreeing = sum(vote.key == winner.key for vote in answered)
    if reworded := [vote for vote in answered if vote.key != winner.key and _comparable(vote, winner)]:
        vectors = yield from embed([vote.answer or "" for vote in (winner, *reworded)])
        agreeing += int((vectors[1:] @ vectors[0] >= _ALIKE).sum())
    return agreeing / len(votes)


def _comparable(one: Vote, other: Vote) -> bool:
    """Return whether embeddings can compare two answers: both are sentences in Latin script, with no clashing
    numbers.
    """
    return not one.contradicts(other) and all(
        len(key.split()) >= _SENTENCE_WORDS and sum(map(str.isascii, key)) > len(key) * 0.8
        for key in (one.key, other.key)
    )


def _no_result(cast: Sequence[Vote], needed: int) -> Reply:
    """Build the failed reply for a vote with too few usable replies.

    An error is preferred, since a rerun retries it.
    """
    spoiled = [vote.reply for vote in cast if not vote.usable]
    kinds = Counter(reply.failure for reply in spoiled)
    kind = "error" if "error" in kinds else kinds.most_common(1)[0][0]
    cause = next(reply.reason for reply in spoiled if reply.failure == kind) or "The output limit ended the others."
    reason = f"Only {len(cast) - len(spoiled)} of {len(cast)} votes can be used, and {needed} are needed. {cause}"
    return Reply(failure=kind, finished=kind is not None, reason=reason)
