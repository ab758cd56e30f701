"""Finds fonts for names in any script. matplotlib's own has no Chinese or Japanese, for one."""

from functools import cache


def font_families(text: str) -> list[str]:
    """List font families that between them have all of a text's characters, or none."""
    from matplotlib import font_manager, rcParams

    families = list(rcParams["font.family"])
    default_font = font_manager.findfont(font_manager.FontProperties())
    lacking = set(map(ord, text)) - _characters(default_font)
    for font in font_manager.fontManager.ttflist:
        if not lacking:
            break
        # The "Last Resort" fonts have a box for every character.
        plain = font.style == "normal" and font.weight in (400, 500) and "Last" not in font.name
        if plain and (found := lacking & _characters(font.fname)):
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
