"""Chooses each kind's rule, from what the user gave and what the library has exported."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshot
from calib.core.between import Between
from calib.core.media.kinds import NOUNS, Kind, kind_named
from calib.core.metrics.settings import EVEN_CUTOFF
from calib.core.paths import PathLike
from calib.core.rules.config import Config, as_config
from calib.core.rules.rule import Rule, adjust_rules
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.errors import BadInput, NotApplicable, warn
from calib.store.catalog import Catalog
from calib.text.commands import NUMBER, command, option


class Resolved(NamedTuple):
    """The `rules` may be adjusted from those of `config`. `named` says that the user chose them.

    Of the collections `without_rule`, only byte-identical files can be listed.
    """

    rules: dict[Collection, Rule]
    config: Config | None
    named: bool
    without_rule: Sequence[Collection] = ()

    @property
    def between(self) -> Between | None:
        """The limit that all its collections have."""
        limits = {collection.between for collection in self.rules}
        return limits.pop() if len(limits) == 1 else None

    def config_rule(self, listed: Rule) -> Rule | None:
        """The config's rule, with its evidence, unless `listed` was adjusted from it."""
        rule = self.config.rules.get(listed.kind) if self.config else None
        return rule if rule and rule.digest == listed.digest else None


class RuleChoice(NamedTuple):
    """The rule is by `th`, else by `config`, else by the exported config."""

    th: int | None
    cutoff: float | None
    config: Config | PathLike | None
    kind: str | None
    direction: str | None

    @property
    def is_given(self) -> bool:
        return any(value is not None for value in self._replace(kind=None))

    def resolve(
        self,
        snapshot: Snapshot,
        exported: Path,
        only: str | None = None,
        *,
        whole: bool = False,
        or_identical: bool = False,
    ) -> Resolved:
        """A kind that the config lacks is listed only if `th` is given. `only` replaces `kind`.

        With `whole`, it is about all the pairs, whatever limit the library or the config has. With
        `or_identical`, a scanned kind that has no rule is listed as being without one.
        """
        snapshot = snapshot.whole if whole else snapshot
        if kind := only or self.kind:
            _require_kind(snapshot.whole.catalog, kind_named(kind))
        named = self.th is not None or self.config is not None
        # Imported hashes say nothing of the bytes, and a cutoff is part of a rule.
        or_identical &= not snapshot.catalog.settings.imported
        collections = snapshot.held(kind)
        if not (named or exported.exists()):
            if or_identical and not self.is_given:
                return Resolved({}, None, named, without_rule=collections)
            if self.cutoff is None or not (self.kind and collections[0].takes_verifier):
                raise BadInput(
                    f"There is no threshold yet. Give {option('th', NUMBER)}, or run "
                    f"{command('export')}."
                )
        source = self.config if named or not exported.exists() else exported
        config = None if source is None else as_config(source)
        in_config = config.rules if config else {}
        listed = [
            collection
            for collection in collections
            if collection.kind in in_config or self.th is not None or config is None
        ]
        rules = self._rules_for(listed, in_config)
        without_rule = [collection for collection in collections if collection not in listed]
        if not or_identical:
            _note_lacking(without_rule, any_listed=bool(listed))
        scopes = {} if whole else {k: _as_measured(snapshot, rule) for k, rule in in_config.items()}
        under = {scopes.get(rule.kind, snapshot).under(rule): rule for rule in rules}
        return Resolved(under, config, named, without_rule=without_rule if or_identical else ())

    def _rules_for(
        self, listed: Sequence[Collection], in_config: Mapping[Kind, Rule]
    ) -> list[Rule]:
        """The config's rules, or else the customary ones, with the values that the user gave."""
        bases = []
        for collection in listed:
            base = in_config.get(collection.kind, collection.customary)
            if self.cutoff is not None and self.kind:
                base = with_verifier(collection, base)
            bases.append(base)
        rules = adjust_rules(bases, self.th, self.cutoff, self.direction, kind=self.kind)
        for collection, base in zip(listed, bases, strict=True):
            base.require_recipe(collection.recipe.name)
            if collection.signature:
                base.check_decoders(collection.signature)
        return rules


def _note_lacking(without_rule: Sequence[Collection], *, any_listed: bool) -> None:
    for collection in without_rule:
        export = command("export", kind=collection.kind)
        lack = f"The config has no [{collection.kind}] rule. Run {export}."
        if not any_listed:
            raise BadInput(lack)
        warn(f"No {collection.noun} are listed. {lack}")


def _require_kind(catalog: Catalog, kind: Kind) -> None:
    if not catalog.has_kind(kind):
        raise NotApplicable(
            f"The library {catalog.database.name} has no {NOUNS[kind]} to compare. "
            f"{command('files')} gives the kind and the status of each file."
        )


def _as_measured(snapshot: Snapshot, rule: Rule) -> Snapshot:
    """Limits the snapshot as the rule's evidence is, unless it has a limit or lacks the folders."""
    if snapshot.catalog.between or not rule.between:
        return snapshot
    limited = snapshot.limited(rule.between)
    if len({rule.between.side(file.path) for file in limited.catalog.files}) < 2:
        warn(
            f"The config is about the pairs {rule.between}. There are none, so this has all pairs."
        )
        return snapshot
    return limited


def with_verifier(collection: Collection, rule: Rule) -> Rule:
    """A rule that a cutoff applies to.

    A plain rule becomes the verified one, with the library's weights or else the starting ones.
    """
    if rule.cutoff is not None or rule.recipe != collection.recipe.name:
        return rule
    if not collection.takes_verifier:
        raise BadInput(
            f"{rule.recipe} stands for another program's hashes here, so its rule has no cutoff. "
            f"Leave {option('cutoff')} out."
        )
    fits = collection.fits.stored()
    weights = fits[min(fits)].weights if fits else STARTING_WEIGHTS
    radius = collection.fits.radius_of(weights)
    return Rule(rule.recipe, radius, EVEN_CUTOFF, weights=weights, patches=collection.patches)
