"""The widget that leads through the whole job. It holds the other views, and adds two steps."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from calib.calibration.histogram import Histogram
from calib.calibration.status.result import exported_rules
from calib.calibration.status.retelling import recommends
from calib.calibration.status.validator import Validator
from calib.calibration.tuning.offers import Offer, Role, Step, step_after
from calib.calibration.tuning.recommendation import needs_no_labels
from calib.calibration.tuning.result import Tuning
from calib.calibration.wording.lead import Lead
from calib.calibration.wording.offers import looser_text, offer_words, rule_text, why_not_taken
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import KINDS, NOUNS, kind_named
from calib.core.media.previews import inline
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.errors import NotEnoughLabels
from calib.plots.style import Panel, framed
from calib.store.file_counts import count_files
from calib.store.fits import read_hash_only, save_hash_only
from calib.text.terms import meanings
from calib.text.wording import printable
from calib.ui.gallery import Json
from calib.ui.labeller import Labeller
from calib.ui.widget import Send, Widget

_ALL_STEPS = ["label", "result", "explore", "export", "review"]
_TRIAL = "trial"  # the name of the view that labels for an offer


class Steps(NamedTuple):
    """The library's calls, with the user's options. Each takes `kind` by name."""

    label: Callable[..., Any]
    tune: Callable[..., Tuning]
    histogram: Callable[..., Histogram]
    explore: Callable[..., Widget]
    export: Callable[..., Path]
    review: Callable[..., Widget]


class _Start(NamedTuple):
    """The `step` that a kind opens at. It `is_to_do` until it has an export, or needs none."""

    step: str
    open_steps: list[str]
    is_to_do: bool = False


class _Trial(NamedTuple):
    """An `offer` that is being labelled for. `was_hash_only` is the form of rule to go back to."""

    kind: str
    offer: Offer
    to_beat: float  # the pairs of copies that the recommended rule finds
    was_hash_only: bool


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
        target: Target,
    ) -> None:
        self._views: dict[str, Widget] = {}
        self._trial: _Trial | None = None
        self._settled: set[str] = set()  # the kinds that were seen to have nothing to export
        commands = self.state, self.open_view, self.keep_going, self.result, self.config
        offering = self.take, self.finish
        super().__init__("guide", [*commands, *offering], current, loads=[self.version])
        self._reader = replace(self._reader, guided=True)
        self._target = target
        self._validator = validator
        self._steps = steps
        self._config = config
        self._kind = kind

    def state(self) -> Json:
        """The library, and the first step that is still to do."""
        catalog = self.current.finished().to_label.catalog
        kinds = catalog.kinds or [kind for kind in KINDS if catalog.of_kind(kind).copies]
        wanted = [kind_named(self._kind)] if self._kind else kinds
        first_steps = {}
        for kind in wanted:
            first_steps[kind] = (
                self._first_step(kind) if catalog.kinds else _Start("review", ["review"])
            )
            if first_steps[kind].is_to_do:
                break
        # Work that is left comes first, and then a review.
        kind = max(
            first_steps, key=lambda k: (first_steps[k].is_to_do, first_steps[k].step == "review")
        )
        return {
            "name": self.library,
            "holds": count_files(self.current.database).brief,
            "kinds": {kind: NOUNS[kind] for kind in kinds},
            "kind": kind,
            "step": first_steps[kind].step,
            "open": {kind: start.open_steps for kind, start in first_steps.items()},
        }

    def version(self) -> str:
        """A key that changes with the library's files and labels, and so with any result."""
        return str(self.current.labels.version())

    def open_view(self, step: str, kind: str) -> str:
        """Make the view of a step, and give the name that its requests go by.

        Labelling goes on where it was. The others are made anew, from the store as it is.
        """
        self._end_trial()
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

    def keep_going(self, kind: str) -> bool:
        """Make the labelling ask on, past the point at which it stopped."""
        labeller = self._labeller(kind)
        labeller.act(labeller.state()["turn"], "more")
        return True

    def result(self, kind: str) -> Json:
        """What the step "Result" shows: the lead, the next step, and the details with charts."""
        self._end_trial()
        version = self.version()
        histogram = self._steps.histogram(kind=kind)
        tuning = self._tuning(kind)
        about: Json = {
            "lead": Lead("There is no result yet.", "It takes some answers first."),
            "next": Step.LABEL,
            "terms": meanings("Hash", "Recipe", "Label"),
            "details": [],
        }
        if tuning:
            step = step_after(tuning.conclusion)
            about = {
                "lead": tuning.lead,
                "next": step,
                "looser": looser_text(tuning.offers),
                "terms": tuning.terms,
                # The other advice names commands, whose work the page's buttons do.
                "details": tuning.details(advice=step is Step.EXPLORE),
            }
        return (
            about
            | _charts(histogram, tuning)
            | self._standing(kind, tuning)
            | {
                "histogram": histogram.summary,
                "version": version,
            }
        )

    def config(self, kind: str) -> Json:
        """What the step "Export" shows: the rules on offer, and the one that the config holds."""
        self._end_trial()
        version = self.version()
        tuning = self._tuning(kind)
        rule = self._exported(kind)
        cards = [
            offer_words(offer)._asdict()
            | {"role": role, "isHeld": bool(rule and offer.is_exported_as(rule))}
            for role, offer in self._offers(kind, tuning).items()
        ]
        return self._standing(kind, tuning) | {
            "path": printable(str(self._config)),
            "offers": cards,
            "next": step_after(tuning.conclusion) if tuning else Step.LABEL,
            "version": version,
        }

    def take(self, kind: str, role: str) -> Json:
        """Export the offer with that role, and give the `config`.

        If it needs more answers first, this gives the name of the "view" that asks for them, and
        `finish` then exports it.
        """
        self._end_trial()
        offers = self._offers(kind, self._tuning(kind))
        if (offer := offers.get(Role(role))) is None:
            return self.config(kind) | {"notice": "That rule is no longer on offer."}
        if offer.falls_short:
            self._steps.export(kind=kind, th=offer.setting.th, cutoff=None)
        elif offer.is_chosen:
            self._steps.export(kind=kind, **offer.options)
        else:
            return self._start_trial(kind, offer, offers.get(Role.RECOMMENDED))
        return self.config(kind)

    def finish(self, kind: str) -> Json:
        """Export the rule that the answers have earned for the offer, and give the `config`."""
        notice = ""
        if trial := self._trial:
            tuning = self._steps.tune(kind=trial.kind, **trial.offer.options)
            notice = why_not_taken(trial.offer, tuning.conclusion, to_beat=trial.to_beat)
            if not notice:
                self._steps.export(kind=trial.kind, **trial.offer.options)
        return self.config(kind) | {"notice": notice}

    def receive(self, request: Mapping[str, Any], send: Send) -> None:
        view = self._views.get(request.get("view", ""))
        if view is None:
            super().receive(request, send)
        else:
            view.receive(request, send)

    def close(self) -> None:
        self._end_trial()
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

    def _tuning(self, kind: str) -> Tuning | None:
        try:
            return self._steps.tune(kind=kind)
        except NotEnoughLabels:
            return None

    def _first_step(self, kind: str) -> _Start:
        if self._exported(kind):
            return _Start("review", _ALL_STEPS)
        collection = self.current.last.to_label.one(kind)
        if not (needs_no_labels(collection, self._target) or self._labeller(kind).is_done):
            return _Start("label", _ALL_STEPS, is_to_do=True)
        tuning = self._tuning(kind)
        if tuning is None or not tuning.conclusion.found_none:
            return _Start("result", _ALL_STEPS, is_to_do=True)
        open_steps = _open_steps(tuning)
        return _Start(open_steps[-1], open_steps)

    def _standing(self, kind: str, tuning: Tuning | None) -> Json:
        """The config's rule as it stands today, the steps that are of use, and the kinds to do."""
        rule = exported_rules(self._config).get(kind_named(kind))
        held = None
        if rule:
            validity = self._validator.of(rule)
            lapsed = f"The rule that it holds is {validity.state}."
            held = {
                "stands": validity.stands,
                "text": rule_text(rule) if validity.stands else lapsed,
                "exact": f"{rule.standing}." if validity.stands else f"{rule}, {validity.state}.",
                "reason": validity.reason,
                "isRecommended": bool(tuning and recommends(tuning, rule)),
                "terms": meanings(
                    "Hash",
                    "Recipe",
                    "th",
                    "cutoff" if rule.cutoff else "",
                    "Verified rule" if rule.weights else "",
                    "Precision",
                    "Certified",
                ),
            }
        if tuning and step_after(tuning.conclusion) in (Step.EXPLORE, Step.REVIEW, Step.END):
            self._settled.add(kind)
        others = [other for other in self.current.last.catalog.kinds if other != kind]
        exported = [other for other in others if self._exported(other)]
        return {
            "held": held,
            "open": _open_steps(tuning),
            "rest": [other for other in others if other not in {*exported, *self._settled}],
            "exported": exported,
        }

    def _exported(self, kind: str) -> Rule | None:
        """The config's rule, if it still stands."""
        rule = exported_rules(self._config).get(kind_named(kind))
        return rule if rule and self._validator.of(rule).stands else None

    def _offers(self, kind: str, tuning: Tuning | None) -> dict[Role, Offer]:
        """The offers by role. One that was taken has its own certified rule for the estimate."""
        offers = {offer.role: offer for offer in tuning.offers} if tuning else {}
        rule = self._exported(kind)
        for role, offer in offers.items():
            if rule and rule.certified and not offer.is_chosen and offer.has_target_of(rule):
                earned = self._steps.tune(kind=kind, **offer.options)
                if earned.setting is not None:
                    offers[role] = replace(earned.offers[0], role=role)
        return offers

    def _start_trial(self, kind: str, offer: Offer, recommended: Offer | None) -> Json:
        self._trial = _Trial(
            kind,
            offer,
            to_beat=recommended.found if recommended else 0,
            was_hash_only=read_hash_only(self.current.database),
        )
        labeller = self._views[_TRIAL] = self._steps.label(kind=kind, **offer.options)
        return self.finish(kind) if labeller.is_done else {"view": _TRIAL}

    def _end_trial(self) -> None:
        """Go back to the form of rule that the page began with. The answers stay."""
        if trial := self._trial:
            self._trial = None
            save_hash_only(self.current.database, trial.was_hash_only)
        if labeller := self._views.pop(_TRIAL, None):
            labeller.close()


def _open_steps(tuning: Tuning | None) -> list[str]:
    """The steps that are of any use. Without duplicates there is no threshold to try or export."""
    if tuning is None or not tuning.conclusion.found_none:
        return _ALL_STEPS
    steps = ["label", "result"] if tuning.labels else ["result"]
    return [*steps, "review"] if tuning.conclusion.holdings.identical else steps


def _charts(histogram: Histogram, tuning: Tuning | None) -> Json:
    """The result's charts. The "tradeoff" of precision against recall comes first, if there is one.

    The "charts" follow it. A verified rule's heat maps stand apart from those of its hash.
    """
    panels = histogram.panels(tuning.histogram_th if tuning else None)[:1]
    heat_maps: list[Panel] = []
    tradeoff = None
    if tuning and tuning.rates.precision.useful.any():
        tradeoff = _image(partial(tuning.plot_tradeoff, brief=True))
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
