"""Keeps the rules that lookups go by, since choosing and judging one can take a sweep."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock, Thread

from calib.calibration.status.validator import Validator
from calib.collection.live_search import View
from calib.collection.resolution import RuleChoice
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import Kind
from calib.core.paths import located
from calib.core.rules.config import Config
from calib.core.rules.rule import Rule
from calib.errors import CalibError, RefutedRule, warn
from calib.labelling.session import Version

_RULES_KEPT = 16
# In a library of more files, no lookup waits while a rule is judged again.
_MOST_WAITED_FOR = 20_000
# While labels keep coming, judging takes this share of the time, after a first few seconds.
_SHARE_OF_TIME = 0.1
_FREE_SECONDS = 3


@dataclass(frozen=True)
class _Verdict:
    """A rule with its `notices`, or the `refusal` of it, by the store's `labels` at that time.

    A rule that rests on no config and no fit has None for those.
    """

    labels: object
    rule: Rule | None = None
    notices: tuple[str, ...] = ()
    refusal: str = ""


@dataclass(eq=False)
class _Entry:
    key: object
    verdict: _Verdict | None = None


class ServedRules:
    """Judges a rule at its first use, and again after a scan, an export or new labels.

    Files that are added or removed one by one do not count. Any thread may ask.
    """

    def __init__(self, current: Snapshots, validator: Validator, exported: Path) -> None:
        self._current = current
        self._validator = validator
        self._exported = exported
        self._entries = deque[_Entry](maxlen=_RULES_KEPT)
        self._lock = Lock()
        self._judging: Thread | None = None
        self._rests_until = -float("inf")

    def rule(self, choice: RuleChoice, kind: Kind, *, view: View, version: Version) -> Rule:
        """The rule for one kind. An outdated one warns, and a refuted one raises."""
        labels = version.last_label, version.settings
        with self._lock:
            entry = self._entry_for((choice, kind, view.read_at, self._config_text(choice)))
            verdict = entry.verdict
            is_stale = verdict is not None and verdict.labels not in (None, labels)
            if verdict is None or (is_stale and verdict.refusal):
                verdict = entry.verdict = self._judge(choice, kind, labels)
            elif is_stale and self._may_judge():
                arguments = entry, choice, kind, labels
                if view.size > _MOST_WAITED_FOR:
                    self._judging = Thread(target=self._judge_again, args=arguments, daemon=True)
                    self._judging.start()
                else:
                    self._judge_again(*arguments)
                    verdict = entry.verdict or self._judge(choice, kind, labels)
        if verdict.rule is None:
            raise RefutedRule(verdict.refusal)
        for notice in verdict.notices:
            warn(notice)
        return verdict.rule

    def _entry_for(self, key: object) -> _Entry:
        entry = next((entry for entry in self._entries if entry.key == key), None)
        if entry is None:
            self._entries.append(entry := _Entry(key))
        return entry

    def _config_text(self, choice: RuleChoice) -> bytes | None:
        """What the config's file holds now, if there is one."""
        if not isinstance(choice.config, Config):
            with suppress(OSError):
                return located(choice.config or self._exported).read_bytes()
        return None

    def _may_judge(self) -> bool:
        is_busy = self._judging is not None and self._judging.is_alive()
        return not is_busy and time.monotonic() >= self._rests_until

    def _judge(self, choice: RuleChoice, kind: Kind, labels: object) -> _Verdict:
        resolved = choice.resolve(self._current.finished(), self._exported, kind, whole=True)
        [rule] = resolved.rules.values()
        try:
            notices = self._validator.notices(resolved)
        except RefutedRule as error:
            return _Verdict(labels, refusal=str(error))
        return _Verdict(labels if resolved.config or rule.weights else None, rule, tuple(notices))

    def _judge_again(self, entry: _Entry, choice: RuleChoice, kind: Kind, labels: object) -> None:
        """Bring a verdict up to date. After an error it has none, so that a lookup meets that."""
        start = time.monotonic()
        try:
            entry.verdict = self._judge(choice, kind, labels)
        except CalibError:
            entry.verdict = None
        since = max(self._rests_until, start - _FREE_SECONDS / _SHARE_OF_TIME)
        self._rests_until = since + (time.monotonic() - start) / _SHARE_OF_TIME
