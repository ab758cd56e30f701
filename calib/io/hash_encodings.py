"""Reads a column of hashes, written as hex, binary digits, base64 or integers."""

import base64
import math
import re
import statistics
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from calib.errors import BadInput, RecipeMismatch
from calib.io.problems import NOTHING_IMPORTED, refuse_if_any, summarise
from calib.text.commands import option

ENCODINGS = ("hex", "binary", "base64", "integer")
SCIENTIFIC = re.compile(r"-?([0-9])[.,]?([0-9]*)e\+([0-9]{1,3})", re.IGNORECASE)

_FORMS = {
    # goimagehash writes a letter and a colon first. PostgreSQL's bytea has \x, which COPY escapes.
    "hex": re.compile(r"(?:0x|[adpw]:|\\{1,2}x|x')?([0-9a-f]+)", re.IGNORECASE),
    "binary": re.compile(r"(?:0b|b')?([01]+)", re.IGNORECASE),
    "base64": re.compile(r"((?:[\w+/-]{4})*(?:[\w+/-]{2}(?:==)?|[\w+/-]{3}=?)?)", re.ASCII),
    "integer": re.compile(r"\+?(-?[0-9]{1,1300})"),
}
_DIGITS = {"hex": string.hexdigits.encode(), "binary": b"01"}
_FORMATTED_NUMBER = re.compile(r"[-−(]?[0-9][0-9.,\s]*[-)]?")
_NAMES = {
    "hex": "hexadecimal",
    "binary": "a run of 0s and 1s",
    "base64": "base64",
    "integer": "a plain whole number",
}
_ALIASES = dict.fromkeys(("int", "decimal", "signed", "unsigned"), "integer") | {
    "bits": "binary",
    "bytea": "hex",
}
_AS_TEXT = f"In a spreadsheet, keep the hash column as text. {NOTHING_IMPORTED}"
_SAMPLED = 1000
# The shortest hash that calib takes has as many binary digits as a 64-bit one has in hex.
_SHORTEST_BINARY = 16
# So it takes this many runs of that length to show that a column is binary.
_FEWEST_OF_THAT_LENGTH = 8

# Names a hash's place in its file, such as "row 7".
Where = Callable[[int], str]


class Decoded(NamedTuple):
    """A column of hashes, as unsigned numbers of `width` bits. None is an empty cell."""

    values: list[int | None]
    width: int


class _Column(NamedTuple):
    """The hashes of a file as text, and how to name the place of one in an error."""

    file: Path
    texts: Sequence[str]
    where: Where


def decode_hashes(
    file: Path, cells: Sequence[str], where: Where, *, encoding: str | None, bits: int | None
) -> Decoded:
    """Turn a column's cells into numbers.

    The whole column decides its encoding, unless that is given. `bits` is the length of the hashes,
    if their recipe is known.
    """
    texts = _unquoted(cells)
    filled = list(filter(None, texts))
    if not filled:
        raise BadInput(f"{file} holds no hashes. Add a path and a hash for each picture.")
    sample = filled[:: math.ceil(len(filled) / _SAMPLED)]
    chosen = _guess_encoding(sample) if encoding is None else _encoding_named(encoding)
    digits = _without_prefixes(_Column(file, texts, where), chosen)
    prefix = sample[0][:2].lower()
    if chosen == "integer":
        return _decode_integers(_Column(file, digits, where), bits)
    if chosen == "binary":
        if prefix == "0b":  # Python's bin() leaves out leading zeros
            digits = _padded(digits, bits or round_up(max(map(len, digits)), 4))
        return _decode_digits(_Column(file, digits, where), "binary")
    if chosen == "base64":
        digits = [base64.urlsafe_b64decode(text + "==").hex() for text in digits]
    elif (encoding or prefix == "0x") and max(map(len, digits)) == 16:
        digits = _padded(digits, 16)  # a 64-bit number, left unpadded
    return _decode_digits(_Column(file, digits, where), "hex")


def round_up(number: int, multiple: int) -> int:
    """Return the lowest multiple that is no less than the number."""
    return math.ceil(number / multiple) * multiple


def _unquoted(cells: Sequence[str]) -> Sequence[str]:
    """Undo 'text and ="text", by which people stop a spreadsheet from making numbers of hashes."""
    joined = "".join(cells)
    if not any(mark in joined for mark in "='\""):
        return cells
    return [cell.removeprefix("=").strip("'\"") for cell in cells]


def _without_prefixes(column: _Column, encoding: str) -> Sequence[str]:
    """Take the digits out of each cell, and refuse the cells that are not in this encoding."""
    form = _FORMS[encoding]
    if encoding in _DIGITS and _has_only(column.texts, _DIGITS[encoding]):
        return column.texts
    digits = []
    problems = []
    for place, text in enumerate(column.texts):
        if "+" in text and SCIENTIFIC.fullmatch(text):
            problems.append(
                f"{column.where(place)}: a spreadsheet has turned the hash into the number {text}"
            )
        elif parts := form.fullmatch(text):
            digits.append(parts[1])
        elif text:
            problems.append(f"{column.where(place)}: {text[:80]!r} is not {_NAMES[encoding]}")
        else:
            digits.append("")
    refuse_if_any(column.file, problems, _AS_TEXT)
    return digits


def _has_only(texts: Sequence[str], characters: bytes) -> bool:
    return not "".join(texts).encode("ascii", "replace").translate(None, characters)


def _padded(digits: Sequence[str], length: int) -> list[str]:
    return [text.zfill(length) if text else "" for text in digits]


def _encoding_named(encoding: str) -> str:
    name = encoding.strip().lower()
    name = _ALIASES.get(name, name)
    if name not in ENCODINGS:
        raise BadInput(f"There is no encoding {encoding!r}. Choose one of {', '.join(ENCODINGS)}.")
    return name


def _guess_encoding(sample: Sequence[str]) -> str:
    """Go by the majority, so that one slip is reported and the rest are read as they are."""

    def mostly(test: Callable[[str], object]) -> bool:
        passed = [text for text in sample if test(text) or SCIENTIFIC.fullmatch(text)]
        return 2 * len(passed) >= len(sample)

    if _is_binary(sample):
        return "binary"
    numbers = [text for text in sample if _FORMS["integer"].fullmatch(text)]
    if numbers and mostly(_FORMS["integer"].fullmatch):
        lengths = set(map(len, numbers))
        # 16 digits, or a longer hash's even run of them, may well be hex.
        could_be_hex = max(lengths) <= 16 or lengths in ({32}, {36}, {64}, {256})
        has_letters = any(re.fullmatch("[0-9]*[a-fA-F][0-9a-fA-F]*", text) for text in sample)
        if any(text[0] == "-" for text in numbers) or not (could_be_hex or has_letters):
            return "integer"
    if mostly(_FORMS["hex"].fullmatch):
        return "hex"
    if mostly(_FORMATTED_NUMBER.fullmatch):
        return "integer"
    # Many a word is valid base64, so it must look like it too.
    looks_like_base64 = mostly(
        lambda text: text.endswith("=") or text not in (text.lower(), text.upper())
    )
    return "base64" if looks_like_base64 and mostly(_FORMS["base64"].fullmatch) else "hex"


def _is_binary(sample: Sequence[str]) -> bool:
    """Say whether most hashes are runs of 0s and 1s.

    A hash in any other encoding all but never has 0s and 1s alone, unless it is all zeros.
    """
    telling = [text for text in sample if text.strip("0")]
    runs = [text for text in telling if _FORMS["binary"].fullmatch(text)]
    longer = sum(len(text) > _SHORTEST_BINARY for text in runs)
    shortest = sum(len(text) == _SHORTEST_BINARY for text in runs)
    binary = longer + shortest if shortest >= _FEWEST_OF_THAT_LENGTH else longer
    return 2 * binary > len(telling)


def _decode_digits(column: _Column, encoding: str) -> Decoded:
    """Read hex or binary digits. Every hash must have as many of them."""
    length, *others = set(map(len, column.texts)) - {0}
    if others:
        length = statistics.mode(map(len, filter(None, column.texts)))
        odd = [
            f"{column.where(place)} has {len(text)}"
            for place, text in enumerate(column.texts)
            if len(text) not in (0, length)
        ]
        padding = "add them"
        if encoding == "hex":
            padding = f"give {option('encoding', 'hex')} or {option('encoding', 'integer')}"
        raise RecipeMismatch(
            f"Most hashes in {column.file} have {length} {encoding} digits, but {summarise(odd)}. "
            "Hashes of two recipes cannot be compared: import each recipe from a file of its own. "
            f"If they only lack their leading zeros, {padding}."
        )
    bits_per_digit = 4 if encoding == "hex" else 1
    base = 2**bits_per_digit
    values = [int(text, base) if text else None for text in column.texts]
    return Decoded(values, bits_per_digit * length)


def _decode_integers(column: _Column, bits: int | None) -> Decoded:
    """Read whole numbers. A negative one is in two's complement, as databases keep them."""
    file, texts, where = column
    long = [text for text in texts if len(text.lstrip("-")) >= 18]
    if long and all(text.endswith("000") for text in long):
        raise BadInput(f"A spreadsheet has rounded the hashes in {file} to 15 digits. {_AS_TEXT}")
    numbers = [int(text) if text else None for text in texts]
    needs = [_bits_needed(number) if number else 0 for number in numbers]
    if bits is None and max(needs) <= 32 and any(text.startswith("-") for text in texts):
        raise BadInput(
            f"The signed hashes in {file} could have 32 bits or 64, and their distances depend on "
            f"which. Say it, as in {option('recipe', 'imported-64')}."
        )
    # Half of all hashes need their top bit, so one that needs far more than the rest is a slip.
    usual = statistics.median_high([need for need in needs if need] or [0])
    width = round_up(bits, 4) if bits else max(round_up(usual, 16), 64)
    too_long = [
        f"{where(place)} needs {need} bits" for place, need in enumerate(needs) if need > width
    ]
    stated = option("recipe", "imported-N")
    refuse_if_any(
        file, too_long, f"The hashes were taken to have {width}; {stated} says otherwise."
    )
    return Decoded([None if number is None else number % (1 << width) for number in numbers], width)


def _bits_needed(number: int) -> int:
    return (~number).bit_length() + 1 if number < 0 else number.bit_length()
