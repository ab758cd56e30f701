"""The exported config: a calibrated rule for each kind of file, with its evidence."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calib.core.media.kinds import KINDS, Kind
from calib.core.media.walk import OUTPUT_MARKER
from calib.core.paths import PathLike, located, write_text
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.inputs import Input, fingerprint_of
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import DEFAULT_RECIPES, recipe_named, remembered_recipe
from calib.core.rules.evidence import Evidence
from calib.core.rules.matcher import Matcher
from calib.core.rules.migration import from_older_verifier, upgraded_evidence, upgraded_rule
from calib.core.rules.rule import Rule
from calib.core.rules.toml_files import (
    Document,
    is_named_json,
    lower_keys,
    number,
    read_toml,
    refuse_misspelt,
    switch,
    typed,
    whole,
)
from calib.core.rules.written import Written
from calib.errors import BadInput, tell, warn
from calib.text.commands import command, option
from calib.text.notebook import show_note

if TYPE_CHECKING:
    from calib.io.tools.terms import ToolSettings

# A config has the lowest format that can hold its rules.
_PLAIN_FORMAT = 1
FORMAT = 3
# The two inner tables of a verified rule.
_STEPS = ("propose", "confirm")

_READERS = {"th": whole, "cutoff": number, "direction": typed}
_RULE_KEYS = ("recipe", "bucket_sec", *_READERS, "certified", *_STEPS)


@dataclass(frozen=True)
class Config:
    """A rule for pictures, for videos, or for each. `load_config` gives the exported one.

    Parameters
    ----------
    image
        The `Rule` for pictures, or None.
    video
        The `Rule` for videos, or None.

    Examples
    --------
    >>> calib.Config(image=calib.Rule("phash", th=10)).th
    10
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
        """The config with those rules. Of two rules for one kind, the later holds."""
        return cls(**{rule.kind: rule for rule in rules})

    @property
    def rules(self) -> dict[Kind, Rule]:
        return {rule.kind: rule for rule in (self.image, self.video) if rule}

    @property
    def recipe(self) -> str:
        """The `recipe` of the pictures' rule, or else of the videos'."""
        return self._first.recipe

    @property
    def th(self) -> int:
        """The `th` of the pictures' rule, or else of the videos'."""
        return self._first.th

    @property
    def cutoff(self) -> float | None:
        """The `cutoff` of the videos' rule, or else of the pictures'. A hash alone has None."""
        return (self.video or self._first).cutoff

    @property
    def certified(self) -> bool:
        """The `certified` of the pictures' rule, or else of the videos'."""
        return self._first.certified

    @property
    def evidence(self) -> Evidence:
        """The `evidence` of the pictures' rule, or else of the videos'."""
        return self._first.evidence

    @property
    def hashing_recipes(self) -> list[Recipe]:
        return [rule.hashing_recipe for rule in self.rules.values()]

    def fingerprint(self, path: Input) -> Fingerprint:
        """Fingerprint a file once, to compare it many times with `matches`.

        Parameters
        ----------
        path
            Anything that `matches` takes. One of a kind that has no rule raises `UnreadableFile`.

        Examples
        --------
        >>> cat = config.fingerprint("cat.jpg")
        >>> config.matches(cat, "cat-copy.jpg")
        True
        """
        of_hashes = remembered_recipe(self.image.recipe) if self.image else None
        of_frames = remembered_recipe(self.video.recipe) if self.video else None
        result = fingerprint_of(path, of_hashes, lambda: self.hashing_recipes, of_frames=of_frames)
        if result is not path and result.content:
            self.rules[result.kind].check_decoders()
        return result

    def matches(self, a: Input, b: Input) -> bool:
        """Say whether two files are duplicates by this rule.

        Byte-identical files always match, and flat ones in no other way. A picture and a video
        never do.

        Parameters
        ----------
        a
            A path, a file's bytes, an open file, a Pillow image, an RGB array, or what
            `fingerprint` gave. For a plain `th`, also a hash of this recipe, as hex or a number.
            For a video, also a list of its frames' hashes, if the recipe has nothing more.
        b
            The other file, likewise.

        Examples
        --------
        >>> config.matches("cat.jpg", "cat-copy.jpg")
        True
        """
        first, second = map(self.fingerprint, (a, b))
        if first.kind != second.kind:
            return False
        return self.rules.get(first.kind, self._first).matches(first, second)

    def explain(self, a: Input, b: Input) -> str:
        """Say in words why two files match by this rule, or why they do not.

        Parameters
        ----------
        a
            Anything that `matches` takes.
        b
            The other file, likewise.

        Examples
        --------
        >>> config.explain("cat.jpg", "cat-copy.jpg").startswith("They match by th=")
        True
        """
        first, second = map(self.fingerprint, (a, b))
        if first.kind != second.kind:
            return "They do not match: one is a picture, and the other a video."
        return self.rules.get(first.kind, self._first).explain(first, second)

    def for_tool(self, tool: str) -> "ToolSettings":
        """Give the rule in another tool's own names and units.

        Parameters
        ----------
        tool
            One of imagehash, imagededup, perception, czkawka, stash, vpdq and immich, whose hashes
            the rule must be about; or "postgres", for any rule that is a plain `th` in bits.

        Examples
        --------
        >>> theirs = calib.Config(image=calib.Rule("imagehash:phash", th=8))
        >>> theirs.for_tool("imagehash").settings
        {'max_distance': 8}
        """
        from calib.io.tools import terms, tool_named, wording_for  # production code needs none

        rule = self.rules.get(tool_named(tool).kinds[0], self._first)
        if rule.weights:
            raise BadInput(
                f"{rule} compares pixels too, and {tool} takes a threshold alone. Label and export "
                f"with {option('hash_only', True)}, or scan with that tool's recipe."
            )
        threshold = terms.Threshold(
            recipe_named(rule.recipe), rule.th, cutoff=rule.cutoff, direction=rule.direction
        )
        return wording_for(tool, rule.recipe)(threshold)

    @property
    def format(self) -> int:
        return FORMAT if self.image and self.image.weights else _PLAIN_FORMAT

    def to_dict(self) -> dict[str, Any]:
        """All that its file holds. TOML has no null, so what is unknown is left out."""
        document: dict[str, Any] = {"format": self.format}
        for kind, rule in self.rules.items():
            document[kind] = {
                **rule.to_table(),
                "certified": rule.certified,
                **rule.evidence.to_dict(),
            }
        return document

    def to_json(self) -> str:
        """All that its file holds, as JSON."""
        return json.dumps(self.to_dict(), indent=2, default=str) + "\n"

    def save(self, path: PathLike) -> Path:
        """Write the config, and return its path.

        A config that is there keeps its rule for a kind that this one lacks. A library's
        `config.toml` and `config.json` are one config, so saving either updates both.

        Parameters
        ----------
        path
            The file to write: JSON if its name ends in `.json`, and else TOML.

        Examples
        --------
        >>> config.save("copy.json").name
        'copy.json'
        """
        written = self.write(path)
        show_note(written.wrote)
        if written.replaced:
            tell(written.replaced)
        return written.path

    def write(self, path: PathLike) -> Written:
        """Saves as `save` does, but leaves it to the caller to say what was done."""
        target = located(path)
        files = _files_of(target)
        existing = next((file for file in files if file.is_file()), target)
        before: dict[Kind, Rule] = {}
        was_invalid = False
        try:
            before = load_config(existing).rules
        except BadInput:
            was_invalid = existing.is_file() and existing.stat().st_size > 0
        merged = Config.of((before | self.rules).values())
        for file in files:
            write_text(file, merged.to_json() if is_named_json(file) else merged._to_toml())
        if was_invalid:
            warn(f"{existing} was not a valid config, so none of its rules were kept.")
        return Written.of(target, before, self.rules)

    def _to_toml(self) -> str:
        import tomlkit

        document = tomlkit.document()
        for rule in self.rules.values():
            document.add(tomlkit.comment(rule.matcher.definition))
        document.update(self.to_dict())
        return tomlkit.dumps(document)

    @property
    def _first(self) -> Rule:
        """The pictures' rule, or else the videos'."""
        return next(iter(self.rules.values()))


def _files_of(target: Path) -> list[Path]:
    """The files that hold the config `target`. In a library's outputs, the TOML one leads."""
    as_toml = target.with_name("config.toml")
    as_json = target.with_name("config.json")
    if target in (as_toml, as_json) and (target.parent / OUTPUT_MARKER).exists():
        return [as_toml, as_json] if target == as_json or as_json.exists() else [as_toml]
    return [target]


def load_config(path: PathLike) -> Config:
    """Read a config that `calib export` wrote, or that was written by hand.

    Parameters
    ----------
    path
        The file, in TOML or JSON, under any name.

    Examples
    --------
    >>> calib.load_config("reports/calib-demo/config.toml").recipe
    'phash'
    """
    file = located(path)
    return read_toml(file, parse_config, what="config", command=command("export"), version=FORMAT)


def as_config(config: Config | PathLike) -> Config:
    """The config itself, or the one in that file."""
    return config if isinstance(config, Config) else load_config(config)


def parse_config(document: Document) -> Config:
    """Reads the rules of a config's document, or of a baseline's."""
    refuse_misspelt(document, KINDS)
    if misplaced := [key for key in _RULE_KEYS if key in document]:
        raise BadInput(f"It has `{misplaced[0]}` outside a table. Put it under [image] or [video].")
    kinds = [kind for kind in KINDS if isinstance(document.get(kind), dict)]
    if not kinds:
        raise BadInput("It has no [image] or [video] table. Write it again with calib.")
    found = whole(document, "format")
    return Config.of(_parse_rule(kind, lower_keys(document[kind]), found) for kind in kinds)


def _parse_rule(kind: Kind, table: Document, found_format: int) -> Rule:
    refuse_misspelt(table, _RULE_KEYS)
    if not isinstance(table.get("recipe"), str):
        raise BadInput(
            f'Its [{kind}] table needs a line such as recipe = "{DEFAULT_RECIPES[kind]}".'
        )
    is_of_older_verifier = found_format < FORMAT and "confirm" in table
    table = upgraded_rule(table)
    seconds = number(table, "bucket_sec") if "bucket_sec" in table else None
    recipe = recipe_named(table["recipe"], kind, bucket_sec=seconds)
    if any(step in table for step in _STEPS):
        parts = _verified_parts(table)
    else:
        parts = {key: _READERS[key](table, key) for key in Matcher.of(recipe.metric).parts}
    rule = Rule(recipe.full_name, **parts)
    if is_of_older_verifier:
        return from_older_verifier(rule, table)
    rest = {key: table[key] for key in table if key not in _RULE_KEYS}
    evidence = Evidence.of(upgraded_evidence(rest, rule))
    # A certificate is about one rule, and does not follow an edit of it.
    claimed = str(table.get("certified")).lower() == "true"
    return replace(
        rule, evidence=evidence, certified=claimed and evidence.rule_digest == rule.digest
    )


def _verified_parts(table: Document) -> dict[str, Any]:
    """Reads the proposers, the cutoff and the weights of a verified rule."""
    if misplaced := [key for key in ("th", "cutoff", "patches") if key in table]:
        raise BadInput(
            f"It has `{misplaced[0]}` beside a verified rule. Put `th` and `patches` under "
            "[image.propose], and `cutoff` under [image.confirm]."
        )
    propose, confirm = (_inner_table(table, f"image.{step}") for step in _STEPS)
    refuse_misspelt(propose, ("th", "patches"))
    weights = _inner_table(confirm, "image.confirm.weights")
    return {
        "th": whole(propose, "th"),
        "patches": switch(propose, "patches"),
        "cutoff": number(confirm, "cutoff"),
        "weights": {name: number(weights, name) for name in weights},
    }


def _inner_table(table: Document, name: str) -> Document:
    inner = table.get(name.rpartition(".")[2])
    if not (isinstance(inner, dict) and inner):
        raise BadInput(f"Its verified rule needs an [{name}] table. Write it again with calib.")
    return lower_keys(inner)
