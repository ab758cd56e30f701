"""The exported config: a calibrated rule for each kind of file, with its evidence."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from calib.errors import BadInput, warn
from calib.io.toml_files import Document, lower_keys, number, read_toml, refuse_misspelt, whole
from calib.io.tools.terms import Threshold, ToolSettings
from calib.media.kinds import KINDS, Kind
from calib.media.walk import OUTPUT_MARKER
from calib.recipes.files import Fingerprint, fingerprint_file
from calib.recipes.recipe import Recipe
from calib.recipes.registry import DEFAULT_RECIPES, hashing_recipe, recipe_named
from calib.rules.rule import Rule
from calib.store.workspace import PathLike, absolute, write_text

FORMAT = 1

_RULE_KEYS = ("recipe", "bucket_sec", "th", "cutoff", "direction", "certified")


@dataclass(frozen=True)
class Config:
    """A rule for pictures, for videos, or for each.

    `recipe`, `th`, `certified` and `evidence` are those of the first that it has.
    """

    image: Rule | None = None
    video: Rule | None = None

    def __post_init__(self) -> None:
        given = {kind: rule for kind in KINDS if (rule := getattr(self, kind)) is not None}
        if not given or any(getattr(rule, "kind", None) != kind for kind, rule in given.items()):
            raise BadInput(
                "A Config takes image=Rule(recipe, th), video=Rule(recipe, th, cutoff), or both."
            )

    @classmethod
    def of(cls, rules: Iterable[Rule]) -> "Config":
        """Of two rules for one kind, the later holds."""
        return cls(**{rule.kind: rule for rule in rules})

    @property
    def rules(self) -> dict[Kind, Rule]:
        return {rule.kind: rule for rule in (self.image, self.video) if rule}

    @property
    def recipe(self) -> str:
        return self._first.recipe

    @property
    def th(self) -> int:
        return self._first.th

    @property
    def cutoff(self) -> float | None:
        return self.video.cutoff if self.video else None

    @property
    def certified(self) -> bool:
        return self._first.certified

    @property
    def evidence(self) -> Mapping[str, Any]:
        return self._first.evidence

    @property
    def hashing_recipes(self) -> list[Recipe]:
        return [hashing_recipe(rule.recipe) for rule in self.rules.values()]

    def fingerprint(self, path: PathLike) -> Fingerprint:
        """Hash a file once with this, to compare it many times with `matches`."""
        result = fingerprint_file(Path(path).expanduser(), self.hashing_recipes)[0]
        self.rules[result.kind].check_decoders()
        return result

    def matches(self, a: PathLike | Fingerprint, b: PathLike | Fingerprint) -> bool:
        """Byte-identical files always match, and flat ones in no other way. Two kinds never do."""
        first, second = (x if isinstance(x, Fingerprint) else self.fingerprint(x) for x in (a, b))
        if first.kind != second.kind:
            return False
        return self.rules.get(first.kind, self._first).matches(first, second)

    def tables(self) -> dict[str, dict[str, Any]]:
        """The rules as they are written in TOML, less their evidence."""
        return {
            kind: {"recipe": rule.recipe, "th": rule.th}
            | (
                {"cutoff": rule.cutoff, "direction": str(rule.direction)}
                if rule.metric.directed
                else {}
            )
            for kind, rule in self.rules.items()
        }

    def for_tool(self, tool: str) -> ToolSettings:
        from calib.io import tools  # production code has no use for the importers

        rule = self.rules.get(tools.tool_named(tool).kinds[0], self._first)
        worded = tools.wording_for(tool, rule.recipe)
        return worded(Threshold(recipe_named(rule.recipe), *rule.setting, rule.direction))

    def to_dict(self) -> dict[str, Any]:
        """All that its file holds. TOML has no null, so what is unknown is left out."""
        document: dict[str, Any] = {"format": FORMAT} | self.tables()
        for kind, rule in self.rules.items():
            document[kind] |= {"certified": rule.certified} | {
                key: round(value, 6) if isinstance(value, float) else value
                for key, value in rule.evidence.items()
                if not (value is None or (isinstance(value, float) and not math.isfinite(value)))
            }
        return document

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, default=str) + "\n"

    def save(self, path: PathLike) -> Path:
        """As JSON if so named. A config that is there keeps its rule for a kind that this lacks.

        A library's `config.toml` and `config.json` are one config, so saving either updates both.
        """
        target = absolute(path)
        files = _files_of(target)
        both, held = self, next((file for file in files if file.is_file()), target)
        try:
            both = Config.of((load_config(held).rules | self.rules).values())
            unreadable = False
        except BadInput:
            unreadable = held.is_file() and held.stat().st_size > 0
        for file in files:
            write_text(file, both.to_json() if file.suffix.lower() == ".json" else both._to_toml())
        if unreadable:
            warn(f"{held} was not a valid config, so none of its rules were kept.")
        return target

    def _to_toml(self) -> str:
        import tomlkit

        document = tomlkit.document()
        for rule in self.rules.values():
            document.add(tomlkit.comment(rule.metric.meaning))
        document.update(self.to_dict())
        return tomlkit.dumps(document)

    @property
    def _first(self) -> Rule:
        return next(iter(self.rules.values()))


def _files_of(target: Path) -> list[Path]:
    """The files that hold the config `target`. In a library's outputs, the TOML one leads."""
    toml, as_json = target.with_name("config.toml"), target.with_name("config.json")
    if target in (toml, as_json) and (target.parent / OUTPUT_MARKER).exists():
        return [toml, as_json] if target == as_json or as_json.exists() else [toml]
    return [target]


def load_config(path: PathLike) -> Config:
    """Reads a config in TOML or JSON, written by `calib export` or by hand."""
    file = absolute(path)
    return read_toml(file, parse_config, what="config", command="calib export", version=FORMAT)


def as_config(config: Config | PathLike) -> Config:
    return config if isinstance(config, Config) else load_config(config)


def parse_config(document: Document) -> Config:
    refuse_misspelt(document, KINDS)
    if astray := [key for key in _RULE_KEYS if key in document]:
        raise BadInput(f"It has `{astray[0]}` outside a table. Put it under [image] or [video].")
    kinds = [kind for kind in KINDS if isinstance(document.get(kind), dict)]
    if not kinds:
        raise BadInput("It has no [image] or [video] table. Write it again with calib.")
    return Config.of(_parse_rule(kind, lower_keys(document[kind])) for kind in kinds)


def _parse_rule(kind: Kind, table: Document) -> Rule:
    refuse_misspelt(table, _RULE_KEYS)
    if not isinstance(name := table.get("recipe"), str):
        raise BadInput(
            f'Its [{kind}] table needs a line such as recipe = "{DEFAULT_RECIPES[kind]}".'
        )
    seconds = number(table, "bucket_sec") if "bucket_sec" in table else None
    recipe, th = recipe_named(name, kind, bucket_sec=seconds), whole(table, "th")
    rule = Rule.customary(recipe)
    if recipe.metric.directed:
        rule = rule.adjusted(th, number(table, "cutoff"), str(table.get("direction", "")))
    rule = replace(
        rule, th=th, evidence={key: table[key] for key in table if key not in _RULE_KEYS}
    )
    # A certificate is about one rule, and does not follow an edit of it.
    return replace(
        rule, certified=str(table.get("certified")).lower() == "true" and rule.as_measured
    )
