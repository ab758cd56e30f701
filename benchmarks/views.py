"""Times the three views in Chromium, from an input to the frame that shows its result.

python -m benchmarks.views [labelling] [sliders] [reviewing]
"""

import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from random import Random

import nbformat
import numpy as np
from PIL import Image

import calib
from calib.core.media.previews import preview
from calib.core.media.synthetic.edits import EDITS
from tests.browsing import (
    await_kernel,
    jupyter,
    lab_command,
    labeller,
    mark_screen,
    run_all,
    served,
)
from tests.making import picture, same, scene

PHOTOS = 150
PRESSES = 40
GROUPS = 5050

# Resolves, after the next paint, with the milliseconds from an event to a change of an attribute.
STOPWATCH = """([event, selector, attribute]) => {
    let start;
    addEventListener(event, (e) => (start = e.timeStamp), { capture: true, once: true });
    const node = document.querySelector(selector);
    window.lap = new Promise((resolve) => {
        const watcher = new MutationObserver(async () => {
            if (!node.hasAttribute(attribute)) return;
            watcher.disconnect();
            await Promise.all([...node.querySelectorAll("img")].map((i) => i.decode()));
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
        });
        watcher.observe(node, { attributeFilter: [attribute] });
    });
}"""


def lap(page, key: str, watch: list[str]) -> float:
    """Presses a key, and gives the milliseconds that `STOPWATCH` measures."""
    page.evaluate(STOPWATCH, watch)
    page.keyboard.press(key)
    return page.evaluate("window.lap")


def show(name: str, milliseconds: list[float], floor: float | None = None) -> None:
    median, slow = np.percentile(milliseconds, [50, 95])
    ratio = f" | {median / floor:.2f}" if floor else " | "
    print(f"| {name} | {median:,.0f} ms | {slow:,.0f} ms{ratio} |", flush=True)


def write_photos(folder: Path) -> None:
    """Writes photos and edited copies. Grain makes them as slow to decode as a camera's."""
    rng = Random(0)
    grain = np.random.default_rng(0).normal(0, 7, (3000, 4000, 3))
    (folder / "copies").mkdir(parents=True)
    for n in range(PHOTOS):
        edited = EDITS[rng.choice(sorted(EDITS))](scene(n).resize((640, 480)), rng.random())
        for small, path, quality in ((scene(n), f"{n}.jpg", 92), (edited, f"copies/{n}.jpg", 91)):
            large = np.asarray(small.convert("RGB").resize((4000, 3000))) + grain
            Image.fromarray(large.clip(0, 255).astype(np.uint8)).save(
                folder / path, quality=quality
            )


def time_keys(page, name: str, floor: float) -> None:
    labeller(page).locator(".calib-screen").first.click()
    for pause in (0.5, 0):
        laps = []
        for _ in range(PRESSES if pause else PRESSES // 2):
            page.wait_for_timeout(1000 * pause)
            labeller(page)  # keys count only after a moment
            a, b = page.locator(".calib-caption .calib-name").evaluate_all(
                "a => a.map(n => n.title)"
            )
            watch = ["keydown", ".calib-labeller", "data-turn"]
            laps.append(lap(page, "s" if same(a, b) else "d", watch))
        show(f"Key to next pair, {name}, after a look of {pause:g} s", laps, floor)


def time_sheets(page, look: float, floor: float) -> None:
    laps = []
    while "calib-ended" not in (widget := labeller(page)).get_attribute("class"):
        page.wait_for_timeout(1000 * (look if page.locator(".calib-cell").count() else 1))
        taken = lap(
            page, mark_screen(page, widget, same), ["keydown", ".calib-labeller", "data-turn"]
        )
        if page.locator(".calib-cell").count():
            laps.append(taken)
    show(f"Key to next sheet, after a look of {look:g} s ({len(laps)} sheets)", laps, floor)


def labelling(folder: Path) -> None:
    write_photos(folder)
    files = sorted(folder.glob("*.jpg"))
    laps = []
    print(f"Photos of {np.mean([file.stat().st_size for file in files]) / 1e6:.1f} MB\n")
    print("| Step | Median | 95th percentile | Ratio |\n|---|---|---|---|")
    for pair in zip(files[:10], files[10:], strict=False):
        start = time.perf_counter()
        for file in pair:
            preview(file, side=1000)
        laps.append(1000 * (time.perf_counter() - start))
    floor = float(np.median(laps))
    show("Decoding a pair when it is asked for", laps, floor)
    lib = calib.scan(folder, progress=False)
    unlabelled = lib.store.read_bytes()
    for look in (5, 2):
        with served(
            "label", "--keep-going", "--budget", 200, "--hash-only", width=1440, height=900
        ) as page:
            time_sheets(page, look, floor)
        lib.store.write_bytes(unlabelled)
        lib.store.with_suffix(".cache").unlink()
    with served(
        "label", "--keep-going", "--no-sheets", "--hash-only", width=1440, height=900
    ) as page:
        time_keys(page, "own page", floor)
    lib.store.unlink()
    with jupyter(folder, width=1440, height=900) as page:
        label = "label(keep_going=True, sheets=False, hash_only=True)"
        open_cells(page, f"import calib; calib.lab_library().{label}")
        time_keys(page, "JupyterLab", floor)


def open_cells(page, *sources: str) -> None:
    cells = list(map(nbformat.v4.new_code_cell, sources))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), "notebooks/timed.ipynb")
    await_kernel(page, "1-scan.ipynb")
    run_all(page, "timed.ipynb")


def sliders() -> None:
    library = calib.lab_library()
    for kind, name in (("image", "th"), ("video", "th"), ("video", "cutoff")):
        library.label(
            oracle=library.truth(calib.sample_library().truth), kind=kind, hash_only=kind == "image"
        )
        with served("explore", "--kind", kind, "--library", library.name) as page:
            page.get_by_role("slider", name=name).fill("0")
            laps = []
            for key in (["ArrowRight"] * 8 + ["ArrowLeft"] * 8) * 2:
                page.wait_for_timeout(300)
                laps.append(lap(page, key, ["keydown", ".calib-explorer", "data-setting"]))
            show(f"Slider to plots and figures, {kind}s, `{name}`", laps)


def reviewing(folder: Path) -> None:
    folder.mkdir()
    for n in range(GROUPS):
        picture(n).resize((640, 480)).save(folder / f"{n}.jpg")
        picture(n).resize((480, 360)).save(folder / f"{n}-small.jpg")
    lib = calib.scan(folder, progress=False)
    lib.export(th=8)
    groups = lib.groups(progress=False).group.nunique()
    cache = lib.store.with_suffix(".cache")
    kept = cache.rename(folder.with_name("compared"))
    thumbnails = "document.querySelectorAll('.calib-group img').length >= 20"

    def timed(page, start) -> float:
        began = time.perf_counter()
        start()
        page.wait_for_function(thumbnails)
        return 1000 * (time.perf_counter() - began)

    with jupyter("--library", lib.name) as page:
        open_cells(page, "import calib; print(calib.lab_library())")
        page.get_by_text("<Library").wait_for()
        cell = "jupyterapp.shell.currentWidget.content.widgets[0].model.sharedModel"
        page.evaluate(f"{cell}.setSource('calib.lab_library().review()')")
        laps = []
        for _ in range(6):
            lab_command(page, "notebook:clear-all-cell-outputs")
            page.wait_for_function(f"!({thumbnails})")
            laps.append(timed(page, lambda: lab_command(page, "notebook:run-all-cells")))
        show(
            f"`review()` on {groups:,} groups to its thumbnails, with nothing compared",
            laps[:1],
        )
        show("The same again", laps[1:])
    kept.replace(cache)
    with served("review", "--library", lib.name) as page:
        laps = [timed(page, page.reload) for _ in range(3)]
        show("Loading its own page again", laps)
        page.wait_for_function("!document.body.innerText.includes('Still comparing')")
        laps = [timed_key(page) for _ in range(20)]
        show("Accept to the next group, once it is stored", laps)


def timed_key(page) -> float:
    began = time.perf_counter()
    page.keyboard.press("a")
    page.wait_for_function("!document.querySelector('.calib-review[data-busy]')")
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    os.environ.pop("CALIB_HOME", None)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        parts = {
            "labelling": lambda: labelling(Path(scratch, "photos")),
            "sliders": sliders,
            "reviewing": lambda: reviewing(Path(scratch, "many")),
        }
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
