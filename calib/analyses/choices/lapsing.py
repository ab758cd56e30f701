"""Says which stored choices are about groups that no longer exist."""

from collections import Counter

from calib.analyses.groups.grouping import Grouping
from calib.store.choices import Choices


def lapsed(grouping: Grouping, choices: Choices) -> list[str]:
    """A sentence for each cause. A choice that was carried out has not lapsed."""
    catalog, rules = (
        grouping.examiner.snapshot.catalog,
        [rule for rule, _ in grouping.rules.values()],
    )
    now, names = {group.key for group in grouping.groups}, set(map(str, rules))
    kinds, causes = {rule.kind for rule in rules}, Counter[str]()
    for key, marks in choices.items():
        if key in now:
            continue
        going = [path for path, choice in marks.choices.items() if choice == "remove"]
        here = [path for path in going or marks.choices if catalog.compares(path)]
        if len(here) >= (1 if going else 2) and catalog.file_at(here[0]).kind in kinds:
            causes[marks.rule if marks.rule not in names else ""] += 1
    return [
        f"Your choices for {count:,} group{'s' * (count != 1)} have lapsed, since "
        + (
            f"they were made at {rule}, which groups the files otherwise."
            if rule
            else "their files have changed."
        )
        + " They mark nothing, and come back if the same groups do."
        for rule, count in causes.items()
    ]
