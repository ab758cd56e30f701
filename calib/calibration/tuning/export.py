"""Chooses the rules that an export writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from calib.calibration.tuning.older_config import naming_older_config
from calib.calibration.tuning.result import Tuning
from calib.collection.collection import Collection
from calib.collection.resolution import with_verifier
from calib.collection.snapshot import Snapshot
from calib.core.media.kinds import Kind
from calib.core.rules.config import Config
from calib.core.rules.evidence import Evidence
from calib.core.rules.rule import Rule, unit_clash
from calib.errors import BadInput, CalibError, NotApplicable, NotEnoughLabels, NoThreshold, warn
from calib.io import tools
from calib.store.workspace import Workspace
from calib.text.commands import option


def config_to_export(
    collections: Sequence[Collection],
    tune: Callable[[str], Tuning],
    th: int | None,
    cutoff: float | None,
    labelled: bool,
    kind: str | None,
) -> Config:
    """Recommended rules, unless `th` is given. A kind without one does not hold the other back.

    With `th`, `cutoff` is the videos', unless the user named a `kind`.
    """
    if clash := unit_clash([collection.customary for collection in collections], th):
        videos = option("kind", "video")
        if cutoff is not None:
            raise BadInput(
                f"{clash} Export each kind by itself, with {option('kind', 'image')} and {videos}."
            )
        warn(f"No new [video] rule was written. {clash} To set theirs, give {videos}.")
        collections = collections[:1]

    def rule_for(collection: Collection) -> Rule:
        if th is None:
            return tune(collection.kind).issued_rule()
        base = collection.customary
        if kind and cutoff is not None:
            base = with_verifier(collection, base)
        rule = base.adjusted(th, cutoff, collection.direction)
        if labelled or collection.has_any_sample:
            tuning = tune(collection.kind)
            for swept in (tuning, tuning.hash_alone):
                if swept and swept.weights == rule.weights:
                    return swept.with_evidence(rule)
        unmeasured = Evidence(labels=0, decoders=collection.signature, between=collection.between)
        return replace(rule, evidence=unmeasured)

    rules = []
    lacking: dict[Kind, CalibError] = {}
    for collection in collections:
        try:
            rules.append(rule_for(collection))
        except (NotApplicable, NotEnoughLabels, NoThreshold) as error:
            lacking[collection.kind] = error
    if not rules:
        with naming_older_config(Workspace.current().config(collections[0].library)):
            raise next(iter(lacking.values()))
    for lacking_kind, cause in lacking.items():
        warn(f"No new [{lacking_kind}] rule was written. {cause}")
    return Config.of(rules)


def kind_for_tool(snapshot: Snapshot, tool: str, kind: str | None) -> Kind:
    """The kind to export for a tool. It refuses a library whose hashes are not that tool's."""
    usual = snapshot.one(tools.tool_named(tool).kinds[0])
    collection = snapshot.one(kind) if kind or not usual.catalog.files else usual
    tools.wording_for(tool, collection.recipe.name)
    return collection.kind
