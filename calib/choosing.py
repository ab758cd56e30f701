"""Chooses each kind's rule, from what the user gave and what the library knows."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypedDict

from calib import peers
from calib.config import Config, as_config
from calib.errors import (
    BadInput,
    CalibError,
    NotEnoughLabels,
    NoThreshold,
    refuse_unknown_keywords,
    warn,
)
from calib.rules import Rule, adjust_rules, unit_clash
from calib.shelves import Shelf, Shelves
from calib.storage.workspace import PathLike


class MatchOptions(TypedDict, total=False):
    """The rule is by `th`, else by `config`, else by the exported config."""

    th: int | None
    cutoff: float | None
    config: Config | PathLike | None
    kind: str | None
    direction: str | None


def shelf_for_tool(shelves: Shelves, tool: str, kind: str | None) -> Shelf:
    """Refuses a library whose hashes are not that tool's."""
    own = shelves.one(peers.kind_of(tool))
    shelf = shelves.one(kind) if kind or not own.catalog.files else own
    peers.require_hashes_of(tool, shelf.recipe.name)
    return shelf


def shelves_to_export(
    shelves: Sequence[Shelf], th: int | None, cutoff: float | None
) -> Sequence[Shelf]:
    """Those that a user's own `th` and `cutoff` are meant for."""
    if th is None and cutoff is not None:
        raise BadInput("A cutoff of your own needs a th to go with it. Give --th N too.")
    if not (clash := unit_clash({shelf.kind: shelf.customary for shelf in shelves}, th)):
        return shelves
    if cutoff is not None:
        raise BadInput(f"{clash} Export each kind by itself, with --kind image and --kind video.")
    warn(f"No new [video] rule was written. {clash} To set theirs, give --kind video.")
    return [shelf for shelf in shelves if shelf.kind == "image"]


def rules_to_export(shelves: Sequence[Shelf], rule_for: Callable[[Shelf], Rule]) -> Config:
    """One kind without a threshold does not hold the other back."""
    rules: list[Rule] = []
    lacking: dict[str, CalibError] = {}
    for shelf in shelves:
        try:
            rules.append(rule_for(shelf))
        except (NotEnoughLabels, NoThreshold) as error:
            lacking[shelf.kind] = error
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
    shelves: Sequence[Shelf], config: Config | None, options: MatchOptions
) -> dict[Shelf, Rule]:
    """The config's rules, adjusted. A kind that it lacks is listed only if `th` is given."""
    th, cutoff, direction = options.get("th"), options.get("cutoff"), options.get("direction")
    given = config.rules if config else {}
    listed = [shelf for shelf in shelves if shelf.kind in given or th is not None]
    bases = {shelf.kind: given.get(shelf.kind, shelf.customary) for shelf in listed}
    rules = dict(zip(listed, adjust_rules(bases, th, cutoff, direction).values(), strict=True))
    for shelf in shelves:
        if shelf in rules:
            rules[shelf].require_recipe(shelf.recipe.name)
            if shelf.signature and shelf.kind in given:
                given[shelf.kind].check_decoders(shelf.signature)
            continue
        lack = f"The config has no [{shelf.kind}] rule. Run `calib export --kind {shelf.kind}`."
        if not rules:
            raise BadInput(lack)
        warn(f"No {shelf.noun} are listed. {lack}")
    return rules
