"""What each action of the review does to one group's choices."""

from collections.abc import Container, Mapping

from calib.cleanup.groups.disk import OnDisk
from calib.cleanup.groups.group import Group
from calib.errors import BadInput
from calib.store.choices import Choice, Marks

# By path. None is undecided.
Chosen = dict[str, Choice | None]


def chosen_in(group: Group, marks: Marks | None) -> Chosen:
    return {m.file.path: marks.of(m.file.path) if marks else None for m in group.members}


def unconfirmed(group: Group, marks: Marks | None) -> set[str]:
    """The files that are marked in a choice that is not proven, and are not spare.

    Before format 8, keeping one file marked all the others, originals and unrelated files too.
    Before version 0.15, an imported file could be replaced unnoticed.
    """
    if marks is None or marks.is_proven:
        return set()
    staying = {m.content for m in group.members if marks.of(m.file.path) != "remove"}
    led = group.members[0].content in staying
    return {m.file.path for m in group.members if not (m.content in staying or (led and m.spare))}


def is_reviewed(marks: Marks | None) -> bool:
    return marks is not None and all(marks.choices.values())


def marked(now: Chosen, path: str, choice: Choice) -> Chosen:
    """It changes just that file, except that the last one left is kept."""
    new = now | {path: choice}
    if len(staying := [own for own in new if new[own] != "remove"]) == 1:
        new[staying[0]] = "keep"
    return new


def only_kept(now: Chosen) -> Chosen:
    return {path: choice if choice == "keep" else None for path, choice in now.items()}


def accepted(group: Group, now: Chosen, shown: Container[str]) -> Chosen:
    """Of the undecided files that were `shown`, the spare ones are removed and the others kept."""
    new = with_spare_removed(group, now, shown, identical_only=False)
    return {path: choice or ("keep" if path in shown else None) for path, choice in new.items()}


def with_spare_removed(
    group: Group, now: Chosen, shown: Container[str], *, identical_only: bool
) -> Chosen:
    """Versions stay undecided. No file is spare once the representative is to be removed."""
    head = group.members[0].file.path
    spare: Chosen = {
        m.file.path: "remove"
        for m in group.members
        if m.spare
        and (m.exact or m.copy_of or not identical_only)
        and now.get(m.copy_of) != "remove"
        and m.file.path in shown
        and not now[m.file.path]
    }
    return now | spare | {head: "keep"} if spare and now[head] != "remove" else now


def require_a_kept_copy(now: Chosen, new: Chosen, disks: Mapping[str, OnDisk]) -> None:
    """Refuses a new removal that would leave the group with no file, or with a broken link."""
    going = [path for path in new if new[path] == "remove" and now[path] != "remove"]
    staying = [path for path in new if new[path] != "remove"]
    if not staying:
        raise BadInput("One file of each group is always kept. Choose Keep on another first.")
    needed = {entry: path for path in staying for entry in disks[path].entries}
    for path in going:
        if disks[path].problem:  # there is nothing to lose
            continue
        if link := needed.get(disks[path].entries[0]):
            raise BadInput(f"{link} only leads to {path}, so it cannot be kept in its place.")
        if all(disks[own].problem for own in staying):
            raise BadInput(f"{path} is not marked, since the rest of its group is gone or changed.")
