"""What Dask costs beside threads on one machine, and what 100 million hashes take to search.

python -m benchmarks.cluster
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client

from benchmarks.hashes import made_up
from benchmarks.scanning import GRAINS, PHOTOS, scan, write_photos
from benchmarks.timing import race, show
from calib.execution.cluster import Cluster
from calib.execution.executor import LOCAL, Executor, Local
from calib.search.hamming.multi_index import all_pairs

HUGE = 100_000_000
# Each photo is scanned under this many more names.
LINKS = 10
TASKS_TIMED = 40


class Sampler(Local):
    """Times a few of each band's tasks on one core, and scales up."""

    seconds = spent = pairs = 0.0

    def map(self, work, shared, tasks):
        chosen = np.random.default_rng(0).choice(len(tasks), TASKS_TIMED, replace=False)
        start = time.perf_counter()
        found = sum(len(work(shared, tasks[task])[0]) for task in chosen)
        took = time.perf_counter() - start
        scale = len(tasks) / TASKS_TIMED
        self.seconds += took * scale
        self.spent += took
        self.pairs += found * scale
        return iter(())


def overheads(folder: Path, client: Client) -> None:
    write_photos(folder, GRAINS[-1])
    for number, photo in enumerate(LINKS * list(folder.iterdir())):
        (folder / f"link-{number}.jpg").hardlink_to(photo)
    took = race(
        {"dask": partial(scan, folder, client=client), "local": partial(scan, folder)}, laps=1
    )
    show(f"Scan {PHOTOS * (LINKS + 1):,} JPEGs on Dask", took["dask"], "no Dask", took["local"])
    words = np.unique(made_up(1_000_000, "clustered")[0])[None]
    executors = {"dask": Cluster(client), "local": LOCAL}

    def search(executor: Executor) -> int:
        return sum(map(len, all_pairs(words, 13, executor)))

    took = race({name: partial(search, executor) for name, executor in executors.items()})
    show("Pairs within 13 bits of a million, on Dask", took["dask"], "no Dask", took["local"])


def huge() -> None:
    words = np.random.default_rng(0).integers(0, 2**64, (1, HUGE), np.uint64)
    for radius in (10, 12):
        sampler = Sampler()
        start = time.perf_counter()
        list(all_pairs(words, radius, sampler))
        print(
            f"{HUGE:,} uniform hashes within {radius} bits: {sampler.pairs:.1e} pairs in "
            f"{sampler.seconds / 3600:.1f} core-hours, and "
            f"{time.perf_counter() - start - sampler.spent:.0f} s to sort the bands",
            flush=True,
        )


def main() -> None:
    workers = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with tempfile.TemporaryDirectory() as scratch, Client(**workers) as client:
        overheads(Path(scratch), client)
    huge()


if __name__ == "__main__":
    main()
