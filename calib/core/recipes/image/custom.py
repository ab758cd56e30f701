"""Recipes that users write: for pictures a hash or a vector, and for videos frame hashes."""

import hashlib
import io
import os
import re
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from calib.core.media.kinds import NOUNS, RECIPE_OPTIONS, Kind, kind_named
from calib.core.metrics.distances import Apart, Points
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.scale import Scale
from calib.core.metrics.videos import VideoMetric
from calib.core.recipes import probes
from calib.core.recipes.hash_values import INTEGER_BITS, read_hash
from calib.core.recipes.recipe import MAX_BITS, Recipe
from calib.core.recipes.video.frame_function import FrameFunction
from calib.errors import BadInput, RecipeMismatch
from calib.text.commands import Placeholder, audience, option

# It takes a picture, or the path of a video.
Function = Callable[[Any], Any]
DistanceLike = Callable[[Any, Any], float] | str

# Names a `FILE.py:FUNCTION` for the commands that take no recipe, or several with commas.
OWN_VARIABLE = "CALIB_OWN_RECIPE"
_TAG_BYTES = 8
# Its function's name, and then its bits or the name of its distance.
_NAME = re.compile(r"own:\w+-(?:(?P<frames>frames-)?(?P<bits>[1-9][0-9]{0,3})|[^\W0-9]\w*)")
_PLACES = re.compile(r"(.+?:(\w+))\s*(?:,|$)")
_DEMANDS: dict[Kind, str] = {
    "image": "It must take a Pillow image, and return booleans, an ImageHash, bytes, hex or an "
    "integer; or numbers, with a `distance`.",
    "video": "It must take the path of any video, and return a list with a hash for each frame: "
    "booleans, an ImageHash, bytes, hex or an integer.",
}

_registered: dict[str, Recipe] = {}


def register_recipe(
    function: Function,
    *,
    name: str | None = None,
    kind: str | None = None,
    bits: int | None = None,
    distance: DistanceLike | None = None,
) -> str:
    """Make a function of your own a recipe, in this process, and return the recipe's name.

    Parameters
    ----------
    function
        For pictures, it takes one as `PIL.Image.open` gives it. It returns a hash, as booleans, an
        ImageHash, bytes, hex or an integer; or, with `distance`, a vector of numbers. For videos,
        it takes a file's path, and returns or yields such a hash for each frame that it samples.
    name
        The word to put in the recipe's name. The default is the function's own name.
    kind
        "image" or "video". By default the function is tried on a picture, and then on a video.
    bits
        The length of the hash. It is needed only for an integer that does not have 64 bits.
    distance
        How far apart two vectors are, from 0 to 1: a function of the two, or the name of a metric
        of `scipy.spatial.distance.cdist`, which is far quicker. `th` then counts thousandths.

    Examples
    --------
    >>> def greys(image):
    ...     return image.convert("L").resize((8, 8)).histogram()
    >>> calib.register_recipe(greys, distance="braycurtis")
    'own:greys-braycurtis'
    """
    word = _word(name or function)
    bits = bits or getattr(function, "bits", None)
    distance = distance or getattr(function, "distance", None)
    makers: dict[Kind, Callable[[], Recipe]] = {
        "image": partial(_for_pictures, word, function, bits=bits, distance=distance),
        "video": partial(_for_videos, word, function, bits=bits, distance=distance),
    }
    if kind or distance:
        only = kind_named(kind or "image")
        makers = {only: makers[only]}
    recipe = _first_made(word, makers)
    if recipe.metric.bits > MAX_BITS:
        raise BadInput(
            f"{word} gives {recipe.metric.bits:,} bits, and calib takes 1 to {MAX_BITS:,}."
        )
    _registered[recipe.name] = recipe
    return recipe.name


def register_file(spelling: str, kind: Kind) -> str:
    """Runs the file of `FILE.py:NAME`, and registers that function."""
    file, _, name = spelling.strip().rpartition(":")
    path = Path(file).expanduser().absolute()
    if str(path.parent) not in sys.path:  # as for a script, so that it can import its neighbours
        sys.path.append(str(path.parent))
    try:
        function = runpy.run_path(str(path)).get(name)
    except (Exception, SystemExit) as error:
        raise BadInput(f"{path} cannot be run: {error!r}. Check the path and the code.") from error
    if not callable(function):
        raise BadInput(f"{path} has no function {name!r}. Write the recipe as FILE.py:FUNCTION.")
    return register_recipe(function, name=name, kind=kind)


def registered(name: str) -> Recipe | None:
    """The user's recipe of that name, or None if it is no such name.

    One that is not registered in this process has no functions, and says so when it is used.
    """
    if name in _registered or not (parts := _NAME.fullmatch(name)):
        return _registered.get(name)
    if parts["frames"]:
        return Recipe(name, VideoMetric(int(parts["bits"])), kind="video")
    if parts["bits"]:
        return Recipe(name, ImageMetric.of(int(parts["bits"])))
    return Recipe(name, ImageMetric(_CustomDistance(name)))


def require_registered(name: str) -> Recipe:
    """The user's recipe with its functions, which $CALIB_OWN_RECIPE may have to supply."""
    if name in _registered:
        return _registered[name]
    kind = cast(Recipe, registered(name)).kind
    found = [
        register_file(place, kind)
        for place, function in _PLACES.findall(os.environ.get(OWN_VARIABLE, ""))
        if name.startswith(f"own:{_word(function)}-")
    ]
    if name in found:
        return _registered[name]
    if found:
        raise RecipeMismatch(
            f"The function in {OWN_VARIABLE} now makes {found[0]}, and this needs {name}. A "
            "threshold holds only for hashes of its own recipe."
        )
    if audience().python:
        remedy = "Call `calib.register_recipe(function)` first"
    else:
        naming = option(RECIPE_OPTIONS[kind], Placeholder("FILE.py:FUNCTION"))
        remedy = (
            f"Give {naming} to a command that takes it, call "
            "`calib.register_recipe(function)` in your program"
        )
    raise RecipeMismatch(
        f"{name} is a function of your own, which calib runs only when you name it. {remedy}, "
        f"or set {OWN_VARIABLE} to FILE.py:FUNCTION."
    )


def _first_made(word: str, makers: Mapping[Kind, Callable[[], Recipe]]) -> Recipe:
    """The recipe of the first kind for which the function passes its trial."""
    errors: dict[Kind, Exception] = {}
    for kind, make in makers.items():
        try:
            return make()
        except Exception as error:  # whatever the user's code raises
            errors[kind] = error
    refusals = [
        f"{word} cannot be a recipe for {NOUNS[kind]}: {error}. {_DEMANDS[kind]}"
        for kind, error in errors.items()
    ]
    advice = f"Give `bits` for an integer that does not have {INTEGER_BITS}."
    raise BadInput(" ".join([*refusals, advice])) from next(iter(errors.values()))


def _for_pictures(
    word: str, function: Function, *, bits: int | None, distance: DistanceLike | None
) -> Recipe:
    if distance:
        return _with_distance(word, function, distance)
    bits = read_hash(function(next(_probes())), bits)[1]
    if not bits:
        raise ValueError("its result is empty")
    compute = partial(_hash, function=function, bits=bits)
    return Recipe(f"own:{word}-{bits}", ImageMetric.of(bits), compute, as_stored=True)


def _for_videos(
    word: str, function: Function, *, bits: int | None, distance: DistanceLike | None
) -> Recipe:
    if distance:
        raise ValueError("frames are compared by their bits, so it takes no `distance`")
    compute = FrameFunction.tried(word, function, bits)
    name = f"own:{word}-frames-{compute.bits}"
    return Recipe(name, VideoMetric(compute.bits), compute, kind="video")


@dataclass(frozen=True)
class _CustomDistance:
    """The `Distance` of a user's recipe.

    Each stored vector ends with the `tag` of the distance that it was made for. So an edit of the
    distance changes the fingerprints, and outdates what was measured on them.
    """

    recipe: str
    between: DistanceLike | None = None
    tag: bytes = b""

    @property
    def scale(self) -> Scale:
        return Scale(1000, f"{self.recipe.rpartition('-')[2]} distance")

    def points(self, rows: NDArray[np.uint8]) -> Points:
        if (rows[..., -_TAG_BYTES:] != list(self._loaded.tag)).any():
            raise RecipeMismatch(f"The distance of {self.recipe} has changed. Scan again.")
        return rows[..., :-_TAG_BYTES].copy().view("<f4")

    def table(self, first: Points, second: Points) -> Apart:
        from scipy.spatial.distance import cdist

        apart = np.nan_to_num(cdist(first, second, self._loaded.between), nan=1).clip(0, 1)
        return np.asarray(np.ceil(1000 * apart - 1e-6).astype(np.int16))

    @property
    def _loaded(self) -> Any:
        """This distance with its function. One made from a name takes the registered one's."""
        if self.between:
            return self
        return cast(ImageMetric, require_registered(self.recipe).metric).apart


def _with_distance(word: str, function: Function, between: DistanceLike) -> Recipe:
    """Makes the recipe of a function that gives vectors, once its distance passes a trial."""
    distance = _CustomDistance(f"own:{word}-{_word(between).lstrip('0123456789')}", between)
    vectors = np.array([np.ravel(function(image)) for image in _probes()], "<f4")
    table = distance.table(vectors, vectors)
    if table.diagonal().any() or (table != table.T).any():
        raise ValueError("its distance is not 0 from a vector to itself, or not alike both ways")
    tag = hashlib.sha256(table.tobytes()).digest()[:_TAG_BYTES]
    compute = partial(_vector, function=function, size=vectors.shape[1], tag=tag)
    return Recipe(distance.recipe, ImageMetric(replace(distance, tag=tag)), compute, as_stored=True)


def _probes() -> Iterator[Image.Image]:
    """Yields the pictures to try a function on: one picture, and ever smaller parts of it."""
    stored = probes.PICTURES["jpeg"].read_bytes()
    yield Image.open(io.BytesIO(stored))
    image = Image.open(io.BytesIO(stored))
    yield from (ImageOps.crop(image, min(image.size) // part) for part in (200, 50, 12, 3))


def _word(named: object) -> str:
    """A name, or a function's name, as it may stand in a recipe's."""
    name = named if isinstance(named, str) else getattr(named, "__name__", "")
    return re.sub(r"\W", "", name).lower() or "function"


def _vector(image: Image.Image, *, function: Function, size: int, tag: bytes) -> bytes:
    vector = np.asarray(function(image), "<f4")
    if vector.size != size or not np.isfinite(vector).all():
        raise ValueError(f"its result is not a vector of {size} numbers")
    return vector.tobytes() + tag


def _hash(image: Image.Image, *, function: Function, bits: int) -> bytes:
    number, _ = read_hash(function(image), bits)
    return number.to_bytes(-(-bits // 8))
