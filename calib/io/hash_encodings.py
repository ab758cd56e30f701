"""Reads a column of hashes, written as hex, binary digits, base64 or integers."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from calib.errors import BadInput, RecipeMismatch
from calib.io.csv_files import refuse, summarise
from calib.text.commands import option

ENCODINGS = ("hex", "binary", "base64", "integer")
SCIENTIFIC = re.compile(r"-?([0-9])[.,]?([0-9]*)e\+([0-9]{1,3})", re.IGNORECASE)
UNCHANGED = "Nothing was imported; correct the file and try again."

_FORMS = {
    # goimagehash writes a letter and a colon first. PostgreSQL's bytea has \x, which COPY escapes.
    "hex": re.compile(r"(?:0x|[adpw]:|\\{1,2}x|x')?([0-9a-f]+)", re.IGNORECASE),
    "binary": re.compile(r"(?:0b|b')?([01]+)", re.IGNORECASE),
    "base64": re.compile(r"((?:[\w+/-]{4})*(?:[\w+/-]{2}(?:==)?|[\w+/-]{3}=?)?)", re.ASCII),
    "integer": re.compile(r"\+?(-?[0-9]{1,1300})"),
}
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
_AS_TEXT = f"In a spreadsheet, keep the hash column as text. {UNCHANGED}"
_SAMPLED = 1000
# The shortest hash that calib takes has as many binary digits as a 64-bit one has in hex.
_SHORTEST_BINARY, _FEWEST_OF_THAT_LENGTH = 16, 8

# Names a hash's place in its file, such as "row 7".
Where = Callable[[int], str]


class Decoded(NamedTuple):
    """Unsigned numbers, written in `width` bits. None is an empty cell."""

    values: list[int | None]
    width: int


def decode_hashes(
    file: Path, cells: Sequence[str], where: Where, *, encoding: str | None, bits: int | None
) -> Decoded:
    """The whole column decides its encoding, unless that is given. `bits` are its recipe's."""
    # 'text and ="text" are how people stop a spreadsheet from making numbers of them.
    texts = [cell.removeprefix("=").strip("'\"") for cell in cells]
    if not (filled := [text for text in texts if text]):
        raise BadInput(f"{file} holds no hashes. Add a path and a hash for each picture.")
    sample = filled[:: -(-len(filled) // _SAMPLED)]
    chosen = _guess(sample) if encoding is None else _named(encoding)
    form, digits, problems = _FORMS[chosen], [], []
    for place, text in enumerate(texts):
        if "+" in text and SCIENTIFIC.fullmatch(text):
            problems.append(
                f"{where(place)}: a spreadsheet has turned the hash into the number {text}"
            )
        elif parts := form.fullmatch(text):
            digits.append(parts[1])
        elif text:
            problems.append(f"{where(place)}: {text[:80]!r} is not {_NAMES[chosen]}")
        else:
            digits.append("")
    refuse(file, problems, _AS_TEXT)
    if chosen == "integer":
        return _integers(file, digits, where, bits)
    if chosen == "binary":
        if sample[0].lower().startswith("0b"):  # Python's bin() leaves out leading zeros
            width = bits or -(-max(map(len, digits)) // 4) * 4
            digits = [text and text.zfill(width) for text in digits]
        return _positional(file, digits, where, "binary")
    if chosen == "base64":
        digits = [base64.urlsafe_b64decode(text + "==").hex() for text in digits]
    elif (encoding or sample[0].lower().startswith("0x")) and max(map(len, digits)) == 16:
        digits = [text and text.zfill(16) for text in digits]  # a 64-bit number, left unpadded
    return _positional(file, digits, where, "hex")


def _named(encoding: str) -> str:
    name = encoding.strip().lower()
    if (name := _ALIASES.get(name, name)) not in ENCODINGS:
        raise BadInput(f"There is no encoding {encoding!r}. Choose one of {', '.join(ENCODINGS)}.")
    return name


def _guess(sample: Sequence[str]) -> str:
    """By the majority, so that one slip is reported and does not change how the rest is read."""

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
    looks = mostly(lambda text: text.endswith("=") or text not in (text.lower(), text.upper()))
    return "base64" if looks and mostly(_FORMS["base64"].fullmatch) else "hex"


def _is_binary(sample: Sequence[str]) -> bool:
    """A hash in any other encoding all but never has 0s and 1s alone, unless it is all zeros."""
    telling = [text for text in sample if text.strip("0")]
    runs = [text for text in telling if _FORMS["binary"].fullmatch(text)]
    longer = sum(len(text) > _SHORTEST_BINARY for text in runs)
    shortest = sum(len(text) == _SHORTEST_BINARY for text in runs)
    return 2 * (longer + shortest * (shortest >= _FEWEST_OF_THAT_LENGTH)) > len(telling)


def _positional(file: Path, digits: Sequence[str], where: Where, encoding: str) -> Decoded:
    """Hex or binary digits, as many for each hash."""
    lengths = Counter(len(text) for text in digits if text)
    length = lengths.most_common(1)[0][0]
    if len(lengths) > 1:
        odd = [
            f"{where(k)} has {len(t)}" for k, t in enumerate(digits) if len(t) not in (0, length)
        ]
        padding = "add them"
        if encoding == "hex":
            padding = f"give {option('encoding', 'hex')} or {option('encoding', 'integer')}"
        raise RecipeMismatch(
            f"Most hashes in {file} have {length} {encoding} digits, but {summarise(odd)}. Hashes "
            "of two recipes cannot be compared: import each recipe from a file of its own. If "
            f"they only lack their leading zeros, {padding}."
        )
    each = 4 if encoding == "hex" else 1
    return Decoded([int(text, 2**each) if text else None for text in digits], each * length)


def _integers(file: Path, digits: Sequence[str], where: Where, bits: int | None) -> Decoded:
    """A negative one is in two's complement, as databases keep them."""
    numbers = [int(text) if text else None for text in digits]
    long = [text for text in digits if len(text.lstrip("-")) >= 18]
    if long and all(text.endswith("000") for text in long):
        raise BadInput(f"A spreadsheet has rounded the hashes in {file} to 15 digits. {_AS_TEXT}")
    needs = [(~n).bit_length() + 1 if n < 0 else n.bit_length() for n in (n or 0 for n in numbers)]
    if bits is None and max(needs) <= 32 and any(text.startswith("-") for text in digits):
        raise BadInput(
            f"The signed hashes in {file} could have 32 bits or 64, and their distances depend on "
            f"which. Say it, as in {option('recipe', 'imported-64')}."
        )
    # Half of all hashes need their top bit, so one that needs far more than the rest is a slip.
    usual = sorted(need for need in needs if need) or [0]
    width = -(-bits // 4) * 4 if bits else max(-(-usual[len(usual) // 2] // 16) * 16, 64)
    over = [f"{where(k)} needs {need} bits" for k, need in enumerate(needs) if need > width]
    stated = option("recipe", "imported-N")
    refuse(file, over, f"The hashes were taken to have {width}; {stated} says otherwise.")
    return Decoded([None if n is None else n % (1 << width) for n in numbers], width)
