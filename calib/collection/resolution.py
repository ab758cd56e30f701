"""Chooses each kind's rule, from what the user gave and what the library has exported."""

from collections.abc import Sequence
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
from calib.store.fits import read_fits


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
        limits = {own.between for own in self.rules}
        return limits.pop() if len(limits) == 1 else None

    def own_rule(self, listed: Rule) -> Rule | None:
        """The config's rule, with its evidence, unless `listed` was adjusted from it."""
        rule = self.config.rules.get(listed.kind) if self.config else None
        return rule if str(rule) == str(listed) else None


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
        if not (named or exported.exists()):
            if or_identical and not self.is_given:
                return Resolved({}, None, named, snapshot.held(only or self.kind))
            raise BadInput("There is no threshold yet. Give `--th N`, or run `calib export`.")
        source = self.config if named else exported
        config = None if source is None else as_config(source)
        given, held = config.rules if config else {}, snapshot.held(only or self.kind)
        listed = [own for own in held if own.kind in given or self.th is not None]
        bases = [given.get(own.kind, own.customary) for own in listed]
        if self.cutoff is not None and self.kind:
            bases = [two_part_base(own, base) for own, base in zip(listed, bases, strict=True)]
        rules = adjust_rules(bases, self.th, self.cutoff, self.direction, self.kind)
        for own, base in zip(listed, bases, strict=True):
            base.require_recipe(own.recipe.name)
            if own.signature:
                base.check_decoders(own.signature)
        without_rule = [own for own in held if own not in listed]
        for own in () if or_identical else without_rule:
            lack = f"The config has no [{own.kind}] rule. Run `calib export --kind {own.kind}`."
            if not listed:
                raise BadInput(lack)
            warn(f"No {own.noun} are listed. {lack}")
        scopes = {kind: _as_measured(snapshot, rule) for kind, rule in given.items() if not whole}
        under = {scopes.get(rule.kind, snapshot).under(rule): rule for rule in rules}
        return Resolved(under, config, named, without_rule if or_identical else ())


def _require_kind(catalog: Catalog, kind: Kind) -> None:
    if not catalog.has_kind(kind):
        raise NotApplicable(
            f"The library {catalog.database.name} has no {NOUNS[kind]} to compare. `calib files` "
            "gives the kind and the status of each file."
        )


def _as_measured(snapshot: Snapshot, rule: Rule) -> Snapshot:
    """Limited as the rule's evidence is, unless it has its own limit, or lacks those folders."""
    if snapshot.catalog.between or not rule.between:
        return snapshot
    limited = snapshot.limited(rule.between)
    if len({rule.between.side(file.path) for file in limited.catalog.files}) < 2:
        warn(
            f"The config is about the pairs {rule.between}. There are none, so this has all pairs."
        )
        return snapshot
    return limited


def two_part_base(own: Collection, rule: Rule) -> Rule:
    """A rule that a cutoff applies to. Pictures get the library's weights, or the starting ones."""
    if rule.cutoff is not None or rule.recipe != own.recipe.name:
        return rule
    if not own.takes_verifier:
        raise BadInput(
            f"{own.recipe.name} stands for another program's hashes here, so its rule has no "
            "cutoff. Leave `--cutoff` out."
        )
    fits = read_fits(own.catalog.database, own.catalog.scoped(own.recipe.name))
    weights = fits[min(fits)].weights if fits else STARTING_WEIGHTS
    return Rule(rule.recipe, rule.th, EVEN_CUTOFF, weights=weights)
