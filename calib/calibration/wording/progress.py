"""What the labelling says of where it stands."""

from calib.calibration.tuning.conclusion import Conclusion
from calib.calibration.wording import notes
from calib.calibration.wording.verdict import checking_all, no_copies
from calib.core.rules.target import Target
from calib.labelling.slips import SECOND_LOOK
from calib.search.grid import Grid
from calib.stats.planner import Plan

# The steps of a calibration. Only a rule that compares the pixels of pictures has the first.
LEARNING, CHECKING, WIDENING = STEPS = ("Learn", "Check", "Look further")
PURPOSES = {
    LEARNING: "Learning what copies look like here.",
    CHECKING: "Checking how often calib's matches are right.",
    WIDENING: "A first rule has passed. Looking for copies that it leaves out.",
}
COUNTING_MISSES = "Counting the copies that the hash misses."
TOPPING_UP = "Checking some of the matches that are new since last time."


def fitting_message(left: int) -> str:
    return f"Learning what copies look like here: about {left:,} more."


def missed_count_message(left: int) -> str:
    return f"Counting the copies that the hash misses: about {left:,} more."


def no_pairs_message(grid: Grid, target: Target) -> str:
    if target.kind == "count":
        return "The second opinion has no pairs to add: there is nothing to label."
    return f"No two {grid.noun} lie within {grid.extent}: there is nothing to label."


def asking_message(
    step: Plan, grid: Grid, target: Target, *, renewed: bool, checks_all: int | None
) -> str:
    """What the next questions are for. Naming the aim would tell how close the next pair is."""
    if step.doubted:
        return SECOND_LOOK
    sentences = [_certified(step, grid, target)]
    if renewed:
        sentences.append("The library has changed, so this is a new sample.")
    if step.first_look:
        sentences.append(
            f"Taking a first look at each {'cutoff' if grid.by_pixels else 'distance'}."
        )
    elif step.aim is not None:
        goal = "a certificate, which shows that a threshold is precise enough"
        if step.certified is not None:
            goal = "a better certificate"
        sentences += [f"Trying for {goal}: about {step.to_aim:,} more.", checking_all(checks_all)]
    else:
        doing = "Counting" if target.kind == "count" else "Filling in the curve"
        sentences.append(
            f"{doing}: about {step.remaining:,} more." if step.remaining else f"{doing}."
        )
    return " ".join(filter(None, sentences))


def pause_message(step: Plan, grid: Grid, target: Target, *, conclusion: Conclusion | None) -> str:
    """Offers to stop, with any limits that the `conclusion` names."""
    gain = "" if step.aim is None else "may find more duplicates, and "
    offer = f"About {step.remaining:,} more labels {gain}would fill in the curve."
    limits = notes.limits(conclusion) if conclusion else []
    return " ".join([_certified(step, grid, target), offer, *limits])


def ending_message(
    step: Plan, grid: Grid, target: Target, *, conclusion: Conclusion | None, hopeful: bool
) -> str:
    """What the labels have shown. It is `hopeful` if some setting's estimate meets the target."""
    limits = notes.limits(conclusion) if conclusion else []
    if conclusion and grid.by_pixels and not conclusion.curve.pairs.any():
        return " ".join([no_copies(conclusion), *(limits or ["Labelling is done."])])
    if target.kind != "precision":
        return " ".join([f"Labelling for {target} is done.", *limits])
    findings = notes.findings(conclusion) if conclusion else []
    if step.certified is None:
        part = "cutoff" if grid.by_pixels else "threshold"
        verdict = "is certified for" if hopeful else "looks able to reach"
        return " ".join([f"No {part} {verdict} {target}.", *findings, *limits])
    if conclusion:
        findings += notes.scope(conclusion)
    return " ".join(
        [_certified(step, grid, target), *findings, *(limits or ["Labelling is done."])]
    )


def _certified(step: Plan, grid: Grid, target: Target) -> str:
    if step.certified is None:
        return ""
    return f"{grid.settings[step.certified]} is certified for {target}."
