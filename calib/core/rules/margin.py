"""How far new matches may take a certificate's bound under its target, before it is outdated."""

from calib.errors import BadInput

DEFAULT_MARGIN = 0.02


def checked_margin(margin: float) -> float:
    if not 0 <= margin < 1:
        raise BadInput(
            f"The margin is a rate from 0 to 1, not {margin:g}. Write two points as 0.02."
        )
    return margin
