"""Chooses each kind's rule, from what the user gave and what the library knows."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypedDict

from calib.collection.snapshot import Collection, Snapshot
from calib.errors import (
    BadInput,
    CalibError,
    NotEnoughLabels,
    NoThreshold,
    refuse_unknown_keywords,
    warn,
)
from calib.io import tools
from calib.rules.config import Config, as_config
from calib.rules.rule import Rule, adjust_rules, unit_clash
from calib.store.workspace import PathLike


class MatchOptions(TypedDict, total=False):
    """The rule is by `th`, else by `config`, else by the exported config."""

    th: int | None
    cutoff: float | None
    config: Config | PathLike | None
    kind: str | None
    direction: str | None


def collection_for_tool(snapshot: Snapshot, tool: str, kind: str | None) -> Collection:
    """Refuses a library whose hashes are not that tool's."""
    own = snapshot.one(tools.kind_of(tool))
    collection = snapshot.one(kind) if kind or not own.catalog.files else own
    tools.require_hashes_of(tool, collection.recipe.name)
    return collection


def snapshot_to_export(
    snapshot: Sequence[Collection], th: int | None, cutoff: float | None
) -> Sequence[Collection]:
    """Those that a user's own `th` and `cutoff` are meant for."""
    if th is None and cutoff is not None:
        raise BadInput("A cutoff of your own needs a th to go with it. Give --th N too.")
    if not (
        clash := unit_clash({collection.kind: collection.customary for collection in snapshot}, th)
    ):
        return snapshot
    if cutoff is not None:
        raise BadInput(f"{clash} Export each kind by itself, with --kind image and --kind video.")
    warn(f"No new [video] rule was written. {clash} To set theirs, give --kind video.")
    return [collection for collection in snapshot if collection.kind == "image"]


def rules_to_export(
    snapshot: Sequence[Collection], rule_for: Callable[[Collection], Rule]
) -> Config:
    """One kind without a threshold does not hold the other back."""
    rules: list[Rule] = []
    lacking: dict[str, CalibError] = {}
    for collection in snapshot:
        try:
            rules.append(rule_for(collection))
        except (NotEnoughLabels, NoThreshold) as error:
            lacking[collection.kind] = error
    if not rules:
        raise next(iter(lacking.values()))
    for kind, cause in lacking.items():
        warn(f"No new [{kind}] rule was written. {cause}")
    return Config.of(rules)


def config_to_list(options: MatchOptions, *, exported: Path) -> Config | None:
    refuse_unknown_keywords(options, MatchOptions.__optional_keys__)
    if (config := options.get("config")) is not None:
        return as_config(config)
    if options.get("th") is not None:
        return None
    if not exported.exists():
        raise BadInput("There is no threshold yet. Give --th N, or run `calib export`.")
    return as_config(exported)


def names_a_rule(options: MatchOptions) -> bool:
    return options.get("th") is not None or options.get("config") is not None


def adjusts_a_rule(options: MatchOptions) -> bool:
    refuse_unknown_keywords(options, MatchOptions.__optional_keys__)
    return any(value is not None for name, value in options.items() if name != "kind")


def rules_to_list(
    snapshot: Sequence[Collection], config: Config | None, options: MatchOptions
) -> dict[Collection, Rule]:
    """The config's rules, adjusted. A kind that it lacks is listed only if `th` is given."""
    th, cutoff, direction = options.get("th"), options.get("cutoff"), options.get("direction")
    given = config.rules if config else {}
    listed = [collection for collection in snapshot if collection.kind in given or th is not None]
    bases = {
        collection.kind: given.get(collection.kind, collection.customary) for collection in listed
    }
    rules = dict(zip(listed, adjust_rules(bases, th, cutoff, direction).values(), strict=True))
    for collection in snapshot:
        if collection in rules:
            rules[collection].require_recipe(collection.recipe.name)
            if collection.signature and collection.kind in given:
                given[collection.kind].check_decoders(collection.signature)
            continue
        lack = f"The config has no [{collection.kind}] rule. Run `calib export --kind {collection.kind}`."
        if not rules:
            raise BadInput(lack)
        warn(f"No {collection.noun} are listed. {lack}")
    return rules
