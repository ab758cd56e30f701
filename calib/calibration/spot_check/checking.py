"""Leads a spot check through each kind of file, and records how it ended."""

import datetime
from dataclasses import replace
from pathlib import Path

from calib.calibration.spot_check.result import SpotCheck, Trial
from calib.calibration.spot_check.task import SpotCheckTask
from calib.calibration.status.result import exported_rules
from calib.calibration.status.validator import Validator
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import NOUNS, Kind, kind_named
from calib.core.rules.config import Config
from calib.core.rules.evidence import Evidence
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.errors import NotApplicable
from calib.labelling.labels import Answers, digest_of
from calib.store.fits import Fit
from calib.store.spot_checks import save_spot_check
from calib.store.workspace import mark_as_output
from calib.text.commands import command
from calib.text.wording import printable


class SpotChecking:
    """Gives a session its tasks: one for each of the `rules`.

    A rule that passes is written to the config at `path`.
    """

    def __init__(
        self, current: Snapshots, validator: Validator, rules: list[Rule], *, path: Path, seed: int
    ) -> None:
        self._current = current
        self._validator = validator
        self._rules = rules
        self._path = path
        self._seed = seed
        self._notes: dict[Kind, str] = {}

    def open_task(self, answers: Answers) -> SpotCheckTask:
        return self._task(answers, earlier=())

    def next_task(self, task: SpotCheckTask) -> SpotCheckTask | None:
        """The task of the next kind, once this one has no more questions."""
        if task.question:
            return None
        self._record(task.trial, task.collection)
        done = (*task.earlier, task.trial)
        return self._task(task.answers, earlier=done) if len(done) < len(self._rules) else None

    def result(self, task: SpotCheckTask, *, asked: int) -> SpotCheck:
        """The result, if the session has come as far as that task."""
        trials = [*task.earlier, task.trial]
        while len(trials) < len(self._rules):
            trials.append(self._task(task.answers, earlier=tuple(trials)).trial)
        notes = list(self._notes.values())
        return SpotCheck(self._current.database.name, asked, trials=trials, notes=notes)

    def _task(self, answers: Answers, *, earlier: tuple[Trial, ...]) -> SpotCheckTask:
        rule = self._rules[len(earlier)]
        collection = self._current.finished().to_label.under(rule)
        return SpotCheckTask(collection, rule, answers, seed=self._seed, earlier=earlier)

    def _record(self, trial: Trial, collection: Collection) -> None:
        rule = _as_spot_checked(trial, collection)
        _lend_weights(rule, collection)
        scope = collection.catalog.scoped(collection.kind)
        database = self._current.database
        save_spot_check(database, scope, rule, pairs=trial.tried, false_answers=trial.false)
        if trial.passed:
            self._notes[trial.kind] = self._write(rule)

    def _write(self, rule: Rule) -> str:
        """Makes the rule the library's own, unless that would cost it a certificate."""
        held = exported_rules(self._path).get(rule.kind)
        if held and held.certified and self._validator.of(held).stands:
            return f"The config keeps its own rule for {NOUNS[rule.kind]}, which is certified."
        mark_as_output(self._path.parent)
        written = Config.of([rule]).write(self._path)
        return printable(f"{written.wrote} {written.replaced}".strip())


def rules_to_try(current: Snapshots, config: Config, kind: str | None) -> list[Rule]:
    """The config's rules for the kinds that the library has. It refuses one of another recipe."""
    snapshot = current.finished().to_label
    kinds = [kind_named(kind)] if kind else snapshot.catalog.kinds or list(config.rules)
    rules = [config.rules[each] for each in kinds if each in config.rules]
    if not rules:
        raise NotApplicable(
            f"The config has no rule for {' or '.join(NOUNS[each] for each in kinds)}, so there is "
            f"nothing to try. Give another library's config, or run {command('label')}."
        )
    for rule in rules:
        collection = snapshot.comparable(rule.kind, rule.direction)
        rule.require_recipe(collection.recipe.name)
        snapshot.under(rule)  # refuses a verified rule for imported hashes
        if collection.signature:
            rule.check_decoders(collection.signature)
    return rules


def _as_spot_checked(trial: Trial, collection: Collection) -> Rule:
    """The rule with this library's evidence, in place of the other's."""
    rule = trial.rule
    target = rule.evidence.aim or Target(similar_is_same=bool(rule.evidence.similar_is_same))
    evidence = Evidence(
        rule_digest=rule.digest,
        measured=str(rule),
        summary=trial.summary,
        target=str(target),
        target_kind=target.kind,
        target_value=target.value,
        target_cutoff=target.cutoff,
        date=datetime.date.today().isoformat(),
        similar_is_same=target.similar_is_same,
        decoders=collection.signature,
        answers=digest_of(collection.answers()),
        between=collection.between,
        spot_checked=trial.tried,
    )
    size = {collection.noun: len(collection.catalog.items)}
    return replace(rule, certified=False, evidence=Evidence.of({**evidence, **size}))


def _lend_weights(rule: Rule, collection: Collection) -> None:
    """Lets a calibration start from the rule's weights, if the library has fitted none."""
    similar_is_same = bool(rule.evidence.similar_is_same)
    fits = collection.fits if rule.weights else None
    if fits is None or rule.weights is None or fits.current(similar_is_same=similar_is_same):
        return
    radius = collection.proposals.affordable_radius
    pictures = len(collection.catalog.items)
    fit = Fit(rule.weights, radius, labels=0, duplicates=0, pictures=pictures)
    fits.save(fit, similar_is_same=similar_is_same)
