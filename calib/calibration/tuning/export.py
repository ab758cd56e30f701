"""Chooses the rules that an export writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from calib.calibration.tuning.older_config import naming_older_config
from calib.calibration.tuning.result import Tuning
from calib.collection.collection import Collection
from calib.collection.resolution import two_part_base
from calib.collection.snapshot import Snapshot
from calib.core.media.kinds import Kind
from calib.core.rules.config import Config
from calib.core.rules.rule import Rule, unit_clash
from calib.errors import BadInput, CalibError, NotApplicable, NotEnoughLabels, NoThreshold, warn
from calib.io import tools
from calib.store.workspace import Workspace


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
    if clash := unit_clash([own.customary for own in collections], th):
        if cutoff is not None:
            raise BadInput(
                f"{clash} Export each kind by itself, with `--kind image` and `--kind video`."
            )
        warn(f"No new [video] rule was written. {clash} To set theirs, give `--kind video`.")
        collections = collections[:1]

    def rule_for(own: Collection) -> Rule:
        if th is None:
            return tune(own.kind).rule()
        base = two_part_base(own, own.customary) if kind and cutoff is not None else own.customary
        rule = base.adjusted(th, cutoff, own.direction)
        if labelled or own.is_sampled:
            tuning = tune(own.kind)
            for swept in (tuning, tuning.hash_alone):
                if swept and swept.weights == rule.weights:
                    return swept.with_evidence(rule)
        names = own.between and own.between.names
        return replace(rule, evidence={"labels": 0, "decoders": own.signature, "between": names})

    rules, lacking = [], dict[str, CalibError]()
    for own in collections:
        try:
            rules.append(rule_for(own))
        except (NotApplicable, NotEnoughLabels, NoThreshold) as error:
            lacking[own.kind] = error
    if not rules:
        with naming_older_config(Workspace.current().config(collections[0].library)):
            raise next(iter(lacking.values()))
    for kind, cause in lacking.items():
        warn(f"No new [{kind}] rule was written. {cause}")
    return Config.of(rules)


def kind_for_tool(snapshot: Snapshot, tool: str, kind: str | None) -> Kind:
    """Refuses a library whose hashes are not that tool's."""
    usual = snapshot.one(tools.tool_named(tool).kinds[0])
    own = snapshot.one(kind) if kind or not usual.catalog.files else usual
    tools.wording_for(tool, own.recipe.name)
    return own.kind
