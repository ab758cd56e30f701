"""The widget that leads through the whole job. It holds the other views, and adds two steps."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from calib.calibration.histogram import Histogram
from calib.calibration.status.result import exported_rules
from calib.calibration.status.validator import Validator
from calib.calibration.tuning.result import Tuning
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import NOUNS, kind_named
from calib.core.media.previews import inline
from calib.errors import NotEnoughLabels
from calib.plots.style import Panel, framed
from calib.text.wording import printable
from calib.ui.explorer import notes_of
from calib.ui.gallery import Json
from calib.ui.labeller import Labeller
from calib.ui.widget import Send, Widget


class Steps(NamedTuple):
    """The library's calls, with the user's options. Each takes `kind` by name."""

    label: Callable[..., Any]
    tune: Callable[..., Tuning]
    histogram: Callable[..., Histogram]
    explore: Callable[..., Widget]
    export: Callable[..., Path]
    review: Callable[..., Widget]


class Guide(Widget):
    """Leads from labelling to the result, the export and the review.

    A request that names a `view` goes to the one that `open_view` gave that name.
    """

    def __init__(
        self,
        current: Snapshots,
        validator: Validator,
        *,
        steps: Steps,
        config: Path,
        kind: str | None,
    ) -> None:
        self._views: dict[str, Widget] = {}
        commands = self.state, self.open_view, self.result, self.config, self.export
        super().__init__("guide", commands, current, loads=[self.version])
        self._validator = validator
        self._steps = steps
        self._config = config
        self._kind = kind

    def state(self) -> Json:
        """The library, and the first step that is still to do."""
        catalog = self.current.finished().to_label.catalog
        wanted = [kind_named(self._kind)] if self._kind else catalog.kinds
        to_do = next((kind for kind in wanted if not self._is_exported(kind)), None)
        if to_do is None:
            step = "review"
        elif self._labeller(to_do).is_done:
            step = "result"
        else:
            step = "label"
        return {
            "name": self.library,
            "holds": self.current.last.catalog.summary,
            "kinds": {kind: NOUNS[kind] for kind in catalog.kinds},
            "kind": to_do or wanted[0],
            "step": step,
        }

    def version(self) -> str:
        """A key that changes with the library's files and labels, and so with any result."""
        return str(self.current.labels.version())

    def open_view(self, step: str, kind: str) -> str:
        """Make the view of a step, and give the name that its requests go by.

        Labelling goes on where it was. The others are made anew, from the store as it is.
        """
        name = f"{step} {kind}"
        if step == "label":
            self._labeller(kind)
        else:
            make = {"explore": self._steps.explore, "review": self._steps.review}[step]
            view = make(kind=kind)
            if name in self._views:
                self._views[name].close()
            self._views[name] = view
        return name

    def result(self, kind: str) -> Json:
        """What the step "Result" shows: the verdict and its charts."""
        version = self.version()
        histogram = self._steps.histogram(kind=kind)
        try:
            tuning = self._steps.tune(kind=kind)
        except NotEnoughLabels:
            about: Json = {"headline": "There is no result yet: it takes some labels first."}
            charts = _charts(histogram, None)
        else:
            about = {
                "headline": tuning.headline,
                "notes": notes_of(tuning),
                "advice": tuning.advice,
                "certified": tuning.certified,
                "chosen": tuning.setting is not None,
                "cutoffs": bool(tuning.rates.grid.cutoffs),
                "basis": tuning.basis,
            }
            charts = _charts(histogram, tuning)
        about["labelled"] = not about.get("chosen") and self._labeller(kind).is_done
        return about | charts | {"histogram": histogram.summary, "version": version}

    def config(self, kind: str) -> Json:
        """What an export would write, and what the config holds now."""
        version = self.version()
        held, reason = self._held(kind)
        try:
            tuning = self._steps.tune(kind=kind)
        except NotEnoughLabels:
            tuning = None
        rule = tuning.rule() if tuning and tuning.setting is not None else None
        plain = tuning.hash_alone if tuning and rule else None
        return {
            "path": printable(str(self._config)),
            "recommended": rule.standing if rule else None,
            "hashAlone": f"{plain.headline} {plain.advice}".strip() if plain else None,
            "held": held,
            "reason": reason,
            "version": version,
            "rest": [
                other for other in self.current.last.catalog.kinds if not self._is_exported(other)
            ],
        }

    def export(self, kind: str) -> Json:
        self._steps.export(kind=kind)
        return self.config(kind)

    def receive(self, request: Mapping[str, Any], send: Send) -> None:
        view = self._views.get(request.get("view", ""))
        if view is None:
            super().receive(request, send)
        else:
            view.receive(request, send)

    def close(self) -> None:
        for view in self._views.values():
            view.close()
        super().close()

    def __repr__(self) -> str:
        return f"<Guide: {self.library}>"

    def _labeller(self, kind: str) -> Labeller:
        name = f"label {kind}"
        if name not in self._views:
            self._views[name] = self._steps.label(kind=kind)
        view = self._views[name]
        assert isinstance(view, Labeller)
        return view

    def _held(self, kind: str) -> tuple[str | None, str | None]:
        """The config's rule with its standing today, and the reason if it is not current."""
        rule = exported_rules(self._config).get(kind_named(kind))
        if rule is None:
            return None, None
        validity = self._validator.of(rule)
        return (rule.standing if validity.stands else f"{rule}, {validity.state}"), validity.reason

    def _is_exported(self, kind: str) -> bool:
        rule = exported_rules(self._config).get(kind_named(kind))
        return rule is not None and self._validator.of(rule).stands


def _charts(histogram: Histogram, tuning: Tuning | None) -> Json:
    """The result's charts. The "tradeoff" of precision against recall comes first, if there is one.

    The "charts" follow it. A verified rule's heat maps stand apart from those of its hash.
    """
    panels = histogram.panels(tuning.histogram_th if tuning else None)[:1]
    heat_maps: list[Panel] = []
    tradeoff = None
    if tuning and tuning.rates.precision.useful.any():
        tradeoff = _image(tuning.plot_tradeoff)
        panels += tuning.panels[1:]
        if tuning.hash_alone:
            panels, heat_maps = panels[:2], panels[2:]
    return {
        "tradeoff": tradeoff,
        "charts": list(map(_image, panels)),
        "verifiedCharts": list(map(_image, heat_maps)),
    }


def _image(panel: Panel) -> str:
    png, _ = framed(panel)
    return inline(png, "png")
