"""Makes an export that writes nothing say which config is still in force."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from calib.core.rules.config import load_config
from calib.errors import BadInput, NotApplicable, NotEnoughLabels, NoThreshold
from calib.text.wording import printable


@contextmanager
def naming_older_config(path: Path) -> Iterator[None]:
    """If there is no rule to export, the error also says what the config at `path` holds."""
    try:
        yield
    except (NotApplicable, NotEnoughLabels, NoThreshold) as error:
        if not path.is_file():
            raise
        stays = printable(f"Nothing was written, so {path} stays as it was{_holding(path)}.")
        raise type(error)(f"{error} {stays}") from None


def _holding(path: Path) -> str:
    """A clause that says what the config holds."""
    try:
        rules = load_config(path).rules.values()
    except BadInput:
        return ", and it is no valid config"
    return f", with {' and '.join(map(str, rules))}"
