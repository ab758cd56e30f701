"""The widget at the top of a notebook: the kind, the target and the recipe that its cells use."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import NOUNS, RECIPE_OPTIONS, Kind, kind_named
from calib.core.paths import write_text
from calib.core.recipes.suggestions import USUAL_RECIPES
from calib.core.rules.target import Target
from calib.errors import BadInput
from calib.store.workspace import mark_as_output
from calib.text.wording import printable
from calib.ui.gallery import Json
from calib.ui.widget import Widget


class _TargetChoice(NamedTuple):
    words: str
    first_value: float


# By their keywords.
_TARGETS = {
    "precision": _TargetChoice("Precision of at least", Target().value),
    "recall": _TargetChoice("Recall of at least", 0.9),
    "f_beta": _TargetChoice("The best F-score, with beta", 1),
    "cost": _TargetChoice("The lowest cost, in misses for each false match", 10),
    "knee": _TargetChoice("The knee of the curve", True),
}


class Controls(Widget):
    """The kind, the target and the recipe for a notebook's cells. `lab_controls` gives it.

    All the notebooks of one library share the kind and the target, so that labelling and tuning
    agree.
    """

    def __init__(
        self, current: Snapshots, reports: Path, *, rescan: Callable[..., object], kind: str | None
    ) -> None:
        self._file = reports / ".controls.json"
        self._rescan = rescan
        self._fixed_kind = None if kind is None else kind_named(kind)
        commands = self.state, self.choose_kind, self.choose_target, self.choose_recipe
        super().__init__("controls", commands, current)

    @property
    def kind(self) -> Kind:
        """The chosen kind: "image" or "video"."""
        catalog = self.current.now().catalog
        chosen = self._stored().get("kind")
        usable = (kind for kind in catalog.kinds if kind == chosen)
        return self._fixed_kind or next(usable, catalog.default_kind)

    @property
    def target(self) -> dict[str, Any]:
        """The chosen target as keywords, such as `{"precision": 0.95}`."""
        return dict(self._stored().get("target") or {"precision": Target().value})

    @property
    def precision(self) -> float | None:
        """The chosen precision, for the calls that take no other target. Otherwise None."""
        return self.target.get("precision")

    def state(self) -> Json:
        catalog = self.current.now().catalog
        kind = self.kind
        offered_kinds = [kind] if self._fixed_kind or not catalog.kinds else catalog.kinds
        [(name, value)] = self.target.items()
        recipe = catalog.recipes[kind].name
        usual = USUAL_RECIPES[kind]
        others = () if catalog.settings.imported else (*usual, f"{usual[0]}+mirror+turns+borders")
        return {
            "library": self.library,
            "root": printable(catalog.settings.place),
            "holds": catalog.summary,
            "kind": kind,
            "kinds": {offered: NOUNS[offered] for offered in offered_kinds},
            "target": name,
            "value": value,
            "targets": {keyword: choice.words for keyword, choice in _TARGETS.items()},
            "recipe": recipe,
            "recipes": list(dict.fromkeys([*others, recipe])),
            "keywords": f'kind="{kind}", {name}={value}',
        }

    def choose_kind(self, kind: str) -> Json:
        return self._store(kind=kind_named(kind))

    def choose_target(self, name: str, value: float | None) -> Json:
        """Store a target by its keyword. Without a `value`, it gets its first one."""
        target: dict[str, Any] = {name: _TARGETS[name].first_value if value is None else value}
        Target.of(**target)  # refuses a value that is out of range
        return self._store(target=target)

    def choose_recipe(self, name: str) -> Json:
        self._rescan(**{RECIPE_OPTIONS[self.kind]: name})
        return self.state()

    def __repr__(self) -> str:
        return f"<Controls of {self.library}: {self.state()['keywords']}>"

    def _stored(self) -> dict[str, Any]:
        """The choices in the file. There are none unless it is as `_store` writes it."""
        with suppress(OSError, ValueError, TypeError, AttributeError, BadInput):
            stored: dict[str, Any] = json.loads(self._file.read_bytes())
            target = stored.get("target", {})
            if len(target) < 2 and target.keys() <= _TARGETS.keys() and Target.of(**target):
                return stored
        return {}

    def _store(self, **chosen: object) -> Json:
        mark_as_output(self._file.parent)
        write_text(self._file, json.dumps(self._stored() | chosen))
        return self.state()
