"""Finds fonts for names in any script. matplotlib's own has no Chinese or Japanese, for one."""

from functools import cache


def font_families(text: str) -> list[str]:
    """The families that have all of its characters between them. Empty if there are none."""
    from matplotlib import font_manager, rcParams

    families = list(rcParams["font.family"])
    lacking = set(map(ord, text)) - _characters(
        font_manager.findfont(font_manager.FontProperties())
    )
    for font in font_manager.fontManager.ttflist if lacking else ():
        # The "Last Resort" fonts have a box for every character.
        plain = font.style == "normal" and font.weight in (400, 500) and "Last" not in font.name
        if lacking and plain and (found := lacking & _characters(font.fname)):
            families.append(font.name)
            lacking -= found
    return [] if lacking else families


@cache
def _characters(file: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        return frozenset(FT2Font(file).get_charmap())
    except (OSError, RuntimeError):  # it was removed after matplotlib listed it
        return frozenset()
