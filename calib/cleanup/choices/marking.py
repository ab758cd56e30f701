"""What each action of the review does to one group's choices."""

from collections.abc import Container, Mapping

from calib.cleanup.files.disk import OnDisk
from calib.cleanup.groups.group import Group
from calib.errors import BadInput
from calib.store.choices import Choice, Marks

# By path. None is undecided.
Chosen = dict[str, Choice | None]


def chosen_in(group: Group, marks: Marks | None) -> Chosen:
    """The choice for each of the group's files."""
    paths = (member.file.path for member in group.members)
    return {path: marks.choices.get(path) if marks else None for path in paths}


def without_unconfirmed(now: Chosen, marks: Marks | None, disks: Mapping[str, OnDisk]) -> Chosen:
    """Clears the marks that have no stamp, which storing the group again would give them unseen."""
    if marks is None:
        return now
    unstamped = [path for path in marks.going if path not in marks.stamps]
    return now | {path: None for path in unstamped if not disks[path].problem}


def is_reviewed(marks: Marks | None) -> bool:
    return marks is not None and all(marks.choices.values())


def marked(now: Chosen, path: str, choice: Choice) -> Chosen:
    """Sets the choice for one file. If only one file would then stay, that one is kept."""
    new = now | {path: choice}
    staying = [other for other in new if new[other] != "remove"]
    if len(staying) == 1:
        new[staying[0]] = "keep"
    return new


def only_kept(now: Chosen) -> Chosen:
    return {path: choice if choice == "keep" else None for path, choice in now.items()}


def accepted(group: Group, now: Chosen, shown: Container[str]) -> Chosen:
    """Marks the spare ones of the undecided files that were `shown`, and keeps the others."""
    new = with_spare_removed(group, now, shown, identical_only=False)
    return {path: choice or ("keep" if path in shown else None) for path, choice in new.items()}


def with_spare_removed(
    group: Group, now: Chosen, shown: Container[str], *, identical_only: bool
) -> Chosen:
    """Marks the undecided spare files that were `shown`, and keeps their representative.

    Versions stay undecided. No file is spare once the representative is to be removed.
    """
    head = group.members[0].file.path
    spare: Chosen = {
        member.file.path: "remove"
        for member in group.members
        if member.spare
        and (member.exact or member.copy_of or not identical_only)
        and now.get(member.copy_of) != "remove"
        and member.file.path in shown
        and not now[member.file.path]
    }
    if not spare or now[head] == "remove":
        return now
    return now | spare | {head: "keep"}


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
        if all(disks[other].problem for other in staying):
            raise BadInput(f"{path} is not marked, since the rest of its group is gone or changed.")
