"""Makes the README's pictures and the example report again.

python -m docs.pictures [sheet] [curves] [report]
"""

import io
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image

import calib
from calib.app.demo import run_demo, scan_sample
from calib.plots.style import png
from tests.browsing import labeller, mark_screen, press, served

DOCS = Path(__file__).resolve().parent
PHOTOS = DOCS.parents[1] / "shared" / "data" / "photos"


def sheet() -> None:
    """Labels the sample library in Chromium, as far as its first sheet of close-ups."""
    same = scan_sample().truth(calib.sample_library().truth)

    def is_same(a: str, b: str) -> bool:
        is_decoy = a.startswith("A check") or b.startswith("A check")
        return not is_decoy and same(a, b)

    with served("start", width=1366, height=760) as page:
        while True:
            widget = labeller(page)
            key = mark_screen(page, widget, is_same)
            if page.locator(".calib-part").count():
                break
            press(page, widget, key)
        _save(page.screenshot(), "labelling.webp")


def curves() -> None:
    """Draws the histogram of some real photos beside the curves of their hash alone."""
    library = calib.scan(PHOTOS, progress=False)
    library.label(oracle=library.truth(PHOTOS / "truth.csv"), budget=300)
    tuning = library.tune()
    counts, *_ = library.histogram().panels(tuning.histogram_th)
    _save(png([counts, tuning.hash_alone.plot_rates]), "histogram-and-curves.webp")


def report() -> None:
    """Runs the demo, and keeps its config and the report that is fit to share."""
    library = run_demo()
    example = DOCS.parent / "reports" / "example"
    shutil.copy(library.report(share=True), example / "report.html")
    shutil.copy(library.reports / "config.toml", example / "config.toml")


def _save(picture: bytes, name: str) -> None:
    Image.open(io.BytesIO(picture)).convert("RGB").save(DOCS / name, quality=85, method=6)


def main() -> None:
    os.environ.pop("CALIB_HOME", None)
    parts = {"sheet": sheet, "curves": curves, "report": report}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            parts[name]()


if __name__ == "__main__":
    main()
