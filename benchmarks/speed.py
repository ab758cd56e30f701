"""Races calib against other tools, on the same input in one run. It needs the `bench` extra.

python -m benchmarks.speed [RACE...] [--photos FOLDER] [--videos FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import comparing, scanning

RACES = ("photos", "videos", "hevc", "histogram", "pairs", "rescan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", metavar="|".join(RACES), default=RACES)
    for kind in RACES[:2]:
        parser.add_argument(f"--{kind}", type=Path, help="Files to use in place of made-up ones.")
    options = parser.parse_args()
    if unknown := set(options.races) - set(RACES):
        parser.error(f"there is no race called {min(unknown)}")
    print("| Work | calib | Beside | Its time | calib is, or takes |\n|---|---|---|---|---|")
    for name in options.races:
        if hasattr(comparing, name):
            getattr(comparing, name)()
            continue
        given = getattr(options, name, None)
        if given and not any(given.iterdir()):
            parser.error(f"{given} is empty")
        with tempfile.TemporaryDirectory() as scratch:
            getattr(scanning, name)(given or Path(scratch))


if __name__ == "__main__":
    main()
