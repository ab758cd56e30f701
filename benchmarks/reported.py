"""Checks that no file is called spare which a table of reported cases says to keep.

python -m benchmarks.reported FOLDER...

Each FOLDER has a folder for each case, and an `expected.csv` with the columns case, a and expect.
"""

import argparse
import csv
import tempfile
from pathlib import Path

import calib


def wrongly_spare(folder: Path, scratch: Path) -> tuple[list[str], int]:
    """The files of the `keep-a` rows that are spare, and the number of such rows."""
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["expect"] == "keep-a"]
    spare = set[str]()
    for case in dict.fromkeys(row["case"] for row in rows):
        lib = calib.scan(folder / case, store=scratch / f"{case}.sqlite", progress=False)
        # Far looser than any certified rule, so that the files are in one group and get compared.
        table = lib.groups(th=16, cutoff=0.3 if "video" in lib.kinds else None, progress=False)
        spare |= {f"{case}/{path}" for path in table.path[table.spare]}
    return [row["a"] for row in rows if row["a"] in spare], len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        with tempfile.TemporaryDirectory() as scratch:
            lost, rows = wrongly_spare(folder, Path(scratch))
        print(f"{folder}: {rows - len(lost)} of {rows} files are kept", *lost)


if __name__ == "__main__":
    main()
