"""The HTML report: one page, with its plots and thumbnails inside it."""

import datetime
import html
import io
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import jinja2
import markupsafe
from PIL import Image

from calib import plots
from calib.analyses.regression.matrix import Matrix
from calib.analyses.tuning.examples import Example
from calib.analyses.tuning.tables import rate_texts
from calib.collection.snapshot import Snapshot
from calib.media.names import printable
from calib.media.previews import inline
from calib.media.walk import Kind
from calib.recipes.registry import without_folder
from calib.text.wording import prose_html, rate_text
from calib.ui.gallery import Gallery, Json
from calib.ui.report.data import ReportData

_FILES_LISTED = 200


def render_report(
    name: str, snapshot: Snapshot, findings: Mapping[Kind, ReportData], *, share: bool
) -> str:
    """With `share`, it has no thumbnail and no name of a file or folder."""
    catalog, gallery = snapshot.catalog, Gallery(snapshot)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("calib.ui.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"printable": printable, "prose": prose_html}
    environment.filters |= {"png": plots.png, "inline": _inline_plot, "numbered": _numbered}
    environment.filters |= {"card": partial(_card, gallery), "number": "{:,}".format}
    flawed = [file for file in catalog.files if file.status != "ok"]
    page = environment.get_template("report.html.j2").render(
        name="a library" if share else name,
        share=share,
        date=datetime.date.today().isoformat(),
        version=version("phash-calib"),
        files=catalog.summary,
        sample=catalog.settings.sample,
        findings=findings,
        nouns={"image": "Pictures", "video": "Videos"},
        rate_texts=rate_texts,
        rate_text=rate_text,
        flaws=Counter(file.status for file in flawed),
        flawed=[] if share else flawed[:_FILES_LISTED],
    )
    recipe = catalog.settings.recipe
    for escaped in (html.escape(recipe), markupsafe.escape(recipe)) if share else ():
        page = page.replace(escaped, without_folder(recipe))
    return page


def _card(gallery: Gallery, example: Example) -> Json:
    card = gallery.card(example)
    return card | {"sides": zip(card["names"], gallery.thumbnails(*card["files"]), strict=True)}


def _inline_plot(png: bytes) -> str:
    smaller = io.BytesIO()
    Image.open(io.BytesIO(png)).save(smaller, "WEBP", lossless=True)
    return inline(smaller.getvalue(), "webp")


def _numbered(matrix: Matrix) -> Matrix:
    """The names go beside the plot as text, since its font lacks most scripts."""
    return replace(matrix, files=[Path(f"file {n + 1}") for n in range(len(matrix.files))])
