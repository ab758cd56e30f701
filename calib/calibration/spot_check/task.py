"""The task that asks about the lowest-ranked matches of another library's rule.

They have the ranks of the library's own sample, so a calibration that follows reuses the answers.
"""

from itertools import chain

import numpy as np

from calib.calibration.certificates.coverage import label_options
from calib.calibration.spot_check.result import Trial
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.arrays import Numbers
from calib.core.rules.rule import Rule
from calib.labelling.labels import Answers, pair_of, verdict_of
from calib.labelling.session import Progress
from calib.search.clustering import connect
from calib.search.protocols import Pair
from calib.stats.draws import Draws
from calib.stats.links import LowestLinks
from calib.stats.pair_ranks import item_keys
from calib.stats.sampling import lowest_ranked
from calib.stats.verdict import Verdict
from calib.text.wording import count_of

MATCHES_TRIED = 20
# One large group can hold nearly all the matches, so this many must be links too.
_LINKS_TRIED = 10


class SpotCheckTask:
    """A `Task` about one `rule`, in the collection under it.

    Its `earlier` trials were of the other kinds of file.
    """

    def __init__(
        self,
        collection: Collection,
        rule: Rule,
        answers: Answers,
        *,
        seed: int,
        earlier: tuple[Trial, ...] = (),
    ) -> None:
        self.collection = collection
        self.rule = rule
        self.earlier = earlier
        self.answers = answers
        self.contents = collection.catalog.items
        self.ranks, _ = Samples(collection, "spot check", seed=seed).open_ranks()
        self._matches, self._pairs = _pairs_to_try(collection, rule, self.ranks.seed)
        self._seen: set[Pair] = set()

    @property
    def question(self) -> Pair | None:
        return next(iter(self._unanswered), None)

    @property
    def trial(self) -> Trial:
        """What the answers so far show."""
        similar_is_same = bool(self.rule.evidence.similar_is_same)
        answers = (self.answers[pair] for pair in self.answered())
        verdicts = [verdict_of(answer, similar_is_same=similar_is_same) for answer in answers]
        return Trial(
            kind=self.collection.kind,
            rule=self.rule,
            matches=self._matches,
            tried=len(verdicts),
            false=len(verdicts) - verdicts.count(Verdict.SAME),
            unanswered=len(self._unanswered),
            label_options=label_options(self.rule, self.collection),
        )

    def advance(self, *, keep_going: bool) -> Draws:
        newly_seen = set(self.answered()) - self._seen
        self._seen |= newly_seen
        return Draws(seen=newly_seen)

    def upcoming(self) -> list[Pair]:
        return self._unanswered[1:2]

    def answered(self) -> list[Pair]:
        return [pair for pair in self._pairs if pair in self.answers]

    def progress(self, asked: int) -> Progress:
        remaining = len(self._unanswered)
        message = " ".join(trial.summary for trial in (*self.earlier, self.trial))
        if remaining:
            message = f"Trying another library's rule: {count_of(remaining, 'question')} to go."
        return Progress(
            asked=asked,
            labels=len(self.answered()) + sum(trial.tried for trial in self.earlier),
            remaining=remaining,
            settled=not remaining,
            can_continue=False,
            message=message,
            purpose="Trying another library's rule.",
        )

    @property
    def _unanswered(self) -> list[Pair]:
        return [pair for pair in self._pairs if pair not in self.answers]


def _pairs_to_try(collection: Collection, rule: Rule, seed: int) -> tuple[int, list[Pair]]:
    """The number of the rule's matches, and those of them to ask about."""
    index, contents = collection.index, collection.catalog.contents
    between_sets = [pairs for pairs, _ in index.matches(rule.setting)]
    rows = np.vstack([index.equal.within[:, :2], *between_sets])
    count = int(index.equal.weights(rows).sum())
    if not count:
        return 0, []
    keys = item_keys(contents, seed=seed)
    matches = lowest_ranked(rows, keys, index.equal, count=MATCHES_TRIED)
    all_links: Numbers = collection.links(rule.setting, connect(between_sets, index.equal))
    links = LowestLinks.gather(all_links, keys).pairs[:_LINKS_TRIED]
    pairs = (pair_of(contents[i], contents[j]) for i, j in chain(matches.tolist(), links.tolist()))
    return count, list(dict.fromkeys(pairs))
