"""The widget at the top of a notebook: the kind, the target and the recipe that its cells use."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import NOUNS, RECIPE_OPTIONS, Kind, kind_named
from calib.core.paths import write_text
from calib.core.recipes.suggestions import USUAL_RECIPES
from calib.errors import BadInput
from calib.stats.targets import Target
from calib.store.workspace import mark_as_output
from calib.text.wording import printable
from calib.ui.gallery import Json
from calib.ui.widget import Widget

# Each target's keyword, with its words and its first value.
_TARGETS = {
    "precision": ("Precision of at least", Target().value),
    "recall": ("Recall of at least", 0.9),
    "f_beta": ("The best F-score, with beta", 1),
    "cost": ("The lowest cost, in misses for each false match", 10),
    "knee": ("The knee of the curve", True),
}


class Controls(Widget):
    """The kind, the target and the recipe for a notebook's cells. `lab_controls` gives it.

    All the notebooks of one library share the kind and the target, so that labelling and tuning
    agree.
    """

    def __init__(
        self, current: Snapshots, reports: Path, rescan: Callable[..., object], kind: str | None
    ) -> None:
        self._file, self._rescan = reports / ".controls.json", rescan
        self._fixed = None if kind is None else kind_named(kind)
        commands = self.state, self.choose_kind, self.choose_target, self.choose_recipe
        super().__init__("controls", commands, current)

    @property
    def kind(self) -> Kind:
        """The chosen kind: "image" or "video"."""
        catalog, chosen = self.current.now().catalog, self._stored().get("kind")
        usable = (own for own in catalog.kinds if own == chosen)
        return self._fixed or next(usable, catalog.default_kind)

    @property
    def target(self) -> dict[str, Any]:
        """The chosen target as keywords, such as `{"precision": 0.95}`."""
        return dict(self._stored().get("target") or {"precision": Target().value})

    @property
    def precision(self) -> float | None:
        """The chosen precision, for the calls that take no other target. Otherwise None."""
        return self.target.get("precision")

    def state(self) -> Json:
        catalog, kind = self.current.now().catalog, self.kind
        [(name, value)], recipe = self.target.items(), catalog.recipes[kind].name
        usual = USUAL_RECIPES[kind]
        others = () if catalog.settings.imported else (*usual, f"{usual[0]}+mirror+turns+borders")
        return {
            "library": self.library,
            "root": printable(catalog.settings.place),
            "holds": catalog.summary,
            "kind": kind,
            "kinds": {
                own: NOUNS[own] for own in ([kind] if self._fixed else catalog.kinds or [kind])
            },
            "target": name,
            "value": value,
            "targets": {key: words for key, (words, _) in _TARGETS.items()},
            "recipe": recipe,
            "recipes": list(dict.fromkeys([*others, recipe])),
            "keywords": f'kind="{kind}", {name}={value}',
        }

    def choose_kind(self, kind: str) -> Json:
        return self._store(kind=kind_named(kind))

    def choose_target(self, name: str, value: float | None) -> Json:
        """Without a `value`, the target's first one."""
        target: dict[str, Any] = {name: _TARGETS[name][1] if value is None else value}
        Target.of(**target)
        return self._store(target=target)

    def choose_recipe(self, name: str) -> Json:
        self._rescan(**{RECIPE_OPTIONS[self.kind]: name})
        return self.state()

    def __repr__(self) -> str:
        return f"<Controls of {self.library}: {self.state()['keywords']}>"

    def _stored(self) -> dict[str, Any]:
        """Nothing, unless it is as `_store` writes it."""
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
