"""Words the work that a verdict says is left."""

from calib.text.commands import audience
from calib.text.wording import count_of


def about_more(count: int, noun: str) -> str:
    """A count as "about 40 more labels", or in a notebook as "more labels".

    There the labelling view may be on the same page, and its estimate is to be the only one.
    """
    return f"more {noun}s" if audience().python else f"about {count_of(count, f'more {noun}')}"
