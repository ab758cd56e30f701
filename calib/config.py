"""The exported config: a calibrated rule with its evidence, ready to apply to files."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from calib.errors import BadInput, RecipeMismatch
from calib.fingerprints.recipes import Fingerprint, fingerprint, recipe_named
from calib.storage.workspace import PathLike, absolute, write_text

FORMAT = 1
_MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Config:
    """Two pictures match when their `recipe` hashes differ in at most `th` bits."""

    recipe: str
    th: int
    certified: bool = False
    evidence: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        recipe_named(self.recipe).check_th(self.th)

    def fingerprint(self, path: PathLike) -> Fingerprint:
        """Hash a file once with this, to compare it many times with `matches`."""
        return fingerprint(path, recipe=self.recipe)

    def matches(self, a: PathLike | Fingerprint, b: PathLike | Fingerprint) -> bool:
        """Byte-identical files always match; flat pictures match in no other way."""
        first, second = (x if isinstance(x, Fingerprint) else self.fingerprint(x) for x in (a, b))
        distance = first.distance(second)
        self.require_recipe(first.recipe)
        return distance is not None and distance <= self.th

    def require_recipe(self, recipe: str) -> None:
        if recipe != self.recipe:
            raise RecipeMismatch(
                f"The config's th={self.th} was measured on {self.recipe} hashes and says nothing "
                f"about {recipe} hashes. Use hashes of the config's recipe, or calibrate {recipe} "
                "and export a new config."
            )

    def save(self, path: PathLike) -> Path:
        import tomlkit

        document = tomlkit.document()
        document.add(tomlkit.comment("Pictures match when their hashes differ in at most th bits."))
        document["format"] = FORMAT
        # TOML has no null, so what is unknown is left out.
        known = {
            key: round(value, 6) if isinstance(value, float) else value
            for key, value in self.evidence.items()
            if not (value is None or (isinstance(value, float) and math.isnan(value)))
        }
        document["image"] = {
            "recipe": self.recipe,
            "th": self.th,
            "certified": self.certified,
        } | known
        return write_text(path, tomlkit.dumps(document))


def load_config(path: PathLike) -> Config:
    """Reads a `config.toml` written by `calib export`, or by hand."""
    file = absolute(path)
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise BadInput("It is far too large to be one.")
        return _parse(tomllib.loads(file.read_text("utf-8-sig")))
    except OSError as error:
        cause = f"{error.strerror}. Check the path, or write one with `calib export`."
    except UnicodeDecodeError:
        cause = "It is not UTF-8 text; save it as UTF-8."
    except tomllib.TOMLDecodeError as error:
        cause = f"It is not valid TOML: {error}. Correct it, or run `calib export` again."
    except BadInput as error:
        cause = str(error)
    raise BadInput(f"The config {file} cannot be used. {cause}")


def _parse(raw: Mapping[str, Any]) -> Config:
    document = _lower_keys(raw)
    if (found := _whole(document, "format")) != FORMAT:
        raise BadInput(f"It has format {found}; this calib reads format {FORMAT}. Upgrade calib.")
    if not isinstance(document.get("image"), dict):
        raise BadInput("It has no [image] table. Run `calib export` again.")
    table = _lower_keys(document["image"])
    if not isinstance(table.get("recipe"), str):
        raise BadInput('Its [image] table needs a line such as recipe = "phash".')
    th = _whole(table, "th")
    evidence = {k: v for k, v in table.items() if k not in ("recipe", "th", "certified")}
    recipe = recipe_named(table["recipe"]).name
    # A certificate is about one rule, and does not follow an edit of `th` or the recipe.
    certified = table.get("certified") is True and evidence.get("measured") == f"{recipe} th={th}"
    return Config(recipe, th, certified, evidence)


def _lower_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    lowered = {key.strip().lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise BadInput("It has one key twice, in different letter case. Keep one.")
    return lowered


def _whole(table: Mapping[str, Any], key: str) -> int:
    text = str(table.get(key, "")).strip().removesuffix(".0")
    if not (text.isdecimal() and len(text) < 10):
        raise BadInput(f"It needs `{key}` as a whole number" + (f", not {text}." if text else "."))
    return int(text)
