"""What a person can answer, and how each answer counts."""

import getpass
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from calib.search.protocols import Pair
from calib.stats.verdict import Verdict
from calib.text.wording import printable

# Raise it when the same labels may give another verdict, so that exported rules are judged again.
_WEIGHING = b"weighing 2"
OVERTURNED = "overturned"


class Label(StrEnum):
    """What can be said of a pair. The values are stored."""

    SAME = "same"
    DIFFERENT = "different"
    SIMILAR = "similar"
    UNSURE = "unsure"


class Source(StrEnum):
    """Where a label came from. The values are stored, and shown beside the evidence."""

    PERSON = "answered by hand"
    TRUTH = "answered from known truth"
    CONSTRUCTION = "known by construction"
    IMPORT = "imported"


class Answer(NamedTuple):
    """A pair's label, with where it came from and who gave it.

    One that is `confirmed` was given at a second look. It `overturns` if the first look said
    "different", and this one says "same".
    """

    label: Label
    source: Source
    by: str = ""
    confirmed: bool = False
    overturns: bool = False

    def after(self, earlier: "Answer | None") -> "Answer":
        """This answer, marked if it overturns the `earlier` one that it replaces."""
        turned = earlier and (earlier.label, self.label) == (Label.DIFFERENT, Label.SAME)
        return self._replace(overturns=True) if turned and self.confirmed else self

    @property
    def second_look(self) -> str:
        """Its second look, as tables give it: "overturned", "yes", or empty if there was none."""
        if self.overturns:
            return OVERTURNED
        return "yes" if self.confirmed else ""

    @property
    def may_be_doubted(self) -> bool:
        """Whether it is worth a second look, as only an unconfirmed "different" is.

        A slip towards "same" cannot be told from the many right answers, and costs no labels.
        """
        return self.label is Label.DIFFERENT and not self.confirmed


Answers = Mapping[Pair, Answer]


def plain_name(text: str) -> str:
    """A person's name on one line, without a start that a spreadsheet would run as a formula."""
    return printable(" ".join(text.split())).lstrip("=+-@ ")


def author(given: str | None = None) -> str:
    """Who is answering: the `given` name, or else the user's login name."""
    try:
        return plain_name(given or "") or plain_name(getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return ""


def verdict_of(answer: Answer | None, *, similar_is_same: bool) -> Verdict:
    """How an answer counts in the statistics."""
    if answer is None:
        return Verdict.OPEN
    if answer.label is Label.SIMILAR:
        return Verdict.SAME if similar_is_same else Verdict.DIFFERENT
    return Verdict[answer.label.name]


def pairs_judged(verdict: Verdict, answers: Answers, *, similar_is_same: bool) -> list[Pair]:
    """The pairs with that verdict. Byte-identical files always match, so they are left out."""
    return [
        pair
        for pair, answer in answers.items()
        if pair[0] != pair[1] and verdict_of(answer, similar_is_same=similar_is_same) is verdict
    ]


def pair_of(first: bytes, second: bytes) -> Pair:
    """Two content ids in the order in which a pair is stored."""
    return (first, second) if first <= second else (second, first)


def digest_of(answers: Answers) -> str:
    """A short checksum that changes with any label, and with how labels are weighed."""
    rows = sorted(a + b + answer.label.encode() for (a, b), answer in answers.items())
    return hashlib.sha256(b"".join([_WEIGHING, *rows])).hexdigest()[:16]


def describe_sources(answers: Iterable[Answer]) -> str:
    """Counts the answers by their source, as in "120 answered by hand, 8 imported"."""
    tally = Counter(answer.source for answer in answers)
    return ", ".join(f"{count:,} {source}" for source, count in tally.most_common())
