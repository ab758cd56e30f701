"""What calib's terms mean. The views' scripts read the same file."""

import json
from functools import cache
from importlib.resources import files


def meanings(*names: str) -> dict[str, str]:
    """Each of these terms with its meaning. Empty names are left out."""
    known = _terms()
    if "cutoff" in names:
        known = known | {"th": known["th beside a cutoff"]}
    return {name: known[name] for name in names if name}


@cache
def _terms() -> dict[str, str]:
    terms: dict[str, str] = json.loads(files("calib.text").joinpath("terms.json").read_bytes())
    return terms
