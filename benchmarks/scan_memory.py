"""The most memory that any worker takes to scan a folder. Linux only.

python -m benchmarks.scan_memory FOLDER
"""

import resource
import sys
import tempfile
from pathlib import Path

import calib
from calib.execution.processes import end_idle_workers


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print(calib.scan(sys.argv[1], store=Path(scratch, "scan.sqlite"), progress=False).summary)
    end_idle_workers()  # a child counts only once it has ended
    kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"Largest worker: {kibibytes * 1024 / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
