"""Recipes that users write: a hash function, or a vector with a distance of its own."""

import hashlib
import io
import os
import re
import runpy
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from calib.core.metrics.distances import Apart, Points
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.scale import Scale
from calib.core.recipes import probes
from calib.core.recipes.image.tool_hashes import pack
from calib.core.recipes.recipe import MAX_BITS, Recipe
from calib.errors import BadInput, RecipeMismatch
from calib.text.commands import Placeholder, audience, option

Function = Callable[[Image.Image], Any]
DistanceLike = Callable[[Any, Any], float] | str

# Names a `FILE.py:FUNCTION` for the commands that take no --recipe.
OWN_VARIABLE = "CALIB_OWN_RECIPE"
_INTEGER_BITS = 64
_TAG_BYTES = 8
# Its function's name, and then its bits or the name of its distance.
_NAME = re.compile(r"own:\w+-([1-9][0-9]{0,3}|[^\W0-9]\w*)")

_registered: dict[str, Recipe] = {}


def register_recipe(
    function: Function,
    *,
    name: str | None = None,
    bits: int | None = None,
    distance: DistanceLike | None = None,
) -> str:
    """Make a function of your own a recipe for pictures, in this process, and return its name.

    Parameters
    ----------
    function
        It takes a picture as `PIL.Image.open` gives it. It returns a hash, as booleans, an
        ImageHash, bytes, hex or an integer; or, with `distance`, a vector of numbers.
    name
        The word to put in the recipe's name. The default is the function's own name.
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
    try:
        if distance:
            recipe = _with_distance(word, function, distance)
        else:
            bits = _number(function(next(_probes())), bits)[1]
            compute = partial(_hash, function=function, bits=bits)
            recipe = Recipe(f"own:{word}-{bits}", ImageMetric.of(bits), compute, as_stored=True)
    except Exception as error:
        raise BadInput(
            f"{word} cannot be a recipe: {error}. It must take a Pillow image, and return "
            "booleans, an ImageHash, bytes, hex or an integer; or numbers, with a `distance`. "
            f"Give `bits` for an integer that does not have {_INTEGER_BITS}."
        ) from error
    if not (distance or 0 < (bits or 0) <= MAX_BITS):
        raise BadInput(f"{word} gives {bits:,} bits, and calib takes 1 to {MAX_BITS:,}.")
    _registered[recipe.name] = recipe
    return recipe.name


def register_file(spelling: str) -> str:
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
    return register_recipe(function, name=name)


def registered(name: str) -> Recipe | None:
    """The user's recipe of that name, or None if it is no such name.

    One that is not registered in this process has no functions, and says so when it is used.
    """
    if name in _registered or not (parts := _NAME.fullmatch(name)):
        return _registered.get(name)
    if parts[1].isdecimal():
        return Recipe(name, ImageMetric.of(int(parts[1])))
    return Recipe(name, ImageMetric(_CustomDistance(name)))


def require_registered(name: str) -> Recipe:
    """The user's recipe with its functions, which $CALIB_OWN_RECIPE may have to supply."""
    if name not in _registered and (place := os.environ.get(OWN_VARIABLE)):
        register_file(place)
    if name in _registered:
        return _registered[name]
    if audience().python:
        remedy = "Call `calib.register_recipe(function)` first"
    else:
        remedy = (
            f"Give {option('recipe', Placeholder('FILE.py:FUNCTION'))}, or call "
            "`calib.register_recipe(function)` in your program"
        )
    raise RecipeMismatch(
        f"{name} is a function of your own, which calib runs only when you name it. {remedy}, "
        f"or set {OWN_VARIABLE} to FILE.py:FUNCTION."
    )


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
    number, _ = _number(function(image), bits)
    return number.to_bytes(-(-bits // 8))


def _number(value: Any, bits: int | None) -> tuple[int, int]:
    """A hash as an unsigned number, and its bits."""
    value = getattr(value, "hash", value)
    if isinstance(value, bytes | bytearray):
        number = int.from_bytes(value)
        length = 8 * len(value)
    elif isinstance(value, str):
        number = int(value, 16)
        length = 4 * len(value.removeprefix("0x"))
        if value.startswith("0x"):  # `hex` drops leading zeros
            length = bits or _INTEGER_BITS
    elif isinstance(value, int | np.integer):
        number = int(value)
        length = bits or _INTEGER_BITS
    elif (array := np.asarray(value)).ndim and np.isin(array, (0, 1)).all():
        number = int.from_bytes(pack(array.astype(bool)))
        length = array.size
    else:
        raise ValueError(f"its result is no hash, but {type(value).__name__} {value!s:.40}")
    bits = bits or length
    if not (0 <= length - bits < 8 and -(1 << bits) <= 2 * number < 2 << bits):
        raise ValueError(f"its result is not a hash of {bits} bits")
    return number % (1 << bits), bits
