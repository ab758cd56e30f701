"""Reads the text files that users bring."""

from pathlib import Path

import webencodings

from calib.errors import BadInput


def read_text(file: Path, *, limit: int, errors: str) -> str:
    """UTF-8, or what a byte-order mark says. `BadInput` gives the cause alone, as a clause."""
    try:
        with file.open("rb") as stream:
            size = file.stat().st_size or limit  # a pipe gives none
            if size > limit or len(data := stream.read(size + 1)) > limit:
                raise BadInput(f"it is over the limit of {limit:,} bytes")
        text: str = webencodings.decode(data, "utf-8", errors)[0]
    except OSError as error:
        raise BadInput(str(error.strerror)) from error
    except UnicodeDecodeError as error:
        raise BadInput("it is not UTF-8 text") from error
    if "\0" in text:
        raise BadInput("it is not UTF-8 text")
    return text
