"""Says in words how one picture lies on another."""

from calib.core.verifiers.pixels.relations import CopyKind, Relation
from calib.core.verifiers.pixels.surroundings import Surroundings

_FRAMES = {Surroundings.FRAME: CopyKind.FRAMED, Surroundings.SCREEN: CopyKind.IN_SCREENSHOT}


def relation_text(relation: Relation, names: tuple[str, str] = ("the first", "the second")) -> str:
    """Word a relation, as in "the second is a crop of the first, mirrored".

    `names` are what to call the two pictures. A whole, upright copy needs no words.
    """
    poses = _poses(relation)
    extent = _extent(relation, names)
    if poses and not extent:
        extent = f"{names[1]} is {names[0]}"
    return ", ".join([extent, *poses])


def _extent(relation: Relation, names: tuple[str, str]) -> str:
    """Say what each picture has beyond the other, if anything."""
    around = relation.surroundings
    framed = [side for side in range(2) if around[side] in _FRAMES]
    if len(framed) == 2:
        frames = dict.fromkeys(_FRAMES[kind] for kind in around)
        return f"they show one picture, {' and '.join(frames)}"
    if framed:
        outer, inner = framed[0], 1 - framed[0]
        shown = f"a crop of {names[inner]}" if around[inner] is Surroundings.SCENE else names[inner]
        return f"{names[outer]} is {shown}, {_FRAMES[around[outer]]}"
    if relation.part is not None:
        return f"{names[relation.part]} is a crop of {names[1 - relation.part]}"
    return "each is a crop of one larger picture" if Surroundings.SCENE in around else ""


def _poses(relation: Relation) -> list[str]:
    """Name the ways of turning and scaling. Each holds whichever picture is named first."""
    phrases = {
        CopyKind.MIRRORED: "mirrored",
        CopyKind.TURNED: "turned on its side" if relation.quarter_turns % 2 else "upside down",
        CopyKind.TILTED: f"tilted by {abs(relation.tilt):.0f}°",
        CopyKind.SQUEEZED: "squeezed",
    }
    return [phrases[kind] for kind in relation.kinds if kind in phrases]
