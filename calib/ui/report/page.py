"""The HTML report: one page, with its plots and thumbnails inside it."""

import datetime
import io
from collections import Counter
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import markupsafe
from PIL import Image

from calib.analyses.rates import rate_text, rate_texts
from calib.analyses.regression.matrix import Matrix
from calib.analyses.tuning.examples import Example
from calib.collection.snapshot import Snapshots
from calib.media.kinds import NOUNS
from calib.media.previews import inline
from calib.plots.style import png
from calib.recipes.recipe import without_folder
from calib.stats.targets import Target
from calib.text.tables import templates
from calib.ui.gallery import Gallery, Json
from calib.ui.report.data import gather

_FILES_LISTED = 200


def render_report(
    current: Snapshots,
    target: Target,
    labelled: bool,
    kind: str | None,
    direction: str | None,
    *,
    share: bool,
) -> str:
    """With `share`, it has no thumbnail and no name of a file or folder."""
    snapshot, name = current.finished(), current.database.path.stem
    catalog, gallery, each = snapshot.catalog, Gallery(snapshot), snapshot.to_label.each
    environment = templates().overlay()
    environment.filters = environment.filters | {
        "png": png,
        "inline": _inline_plot,
        "numbered": _numbered,
    }
    environment.filters |= {"card": partial(_card, gallery), "number": "{:,}".format}
    flawed = [file for file in catalog.files if file.status != "ok"]
    page = environment.get_template("ui/report/report.html.j2").render(
        name="a library" if share else name,
        share=share,
        date=datetime.date.today().isoformat(),
        version=version("phash-calib"),
        files=catalog.summary,
        sample=catalog.settings.sample,
        kinds={own.kind: gather(current, own, target, labelled) for own in each(kind, direction)},
        nouns=NOUNS,
        rate_texts=rate_texts,
        rate_text=rate_text,
        flaws=Counter(file.status for file in flawed),
        flawed=[] if share else flawed[:_FILES_LISTED],
    )
    recipe = catalog.settings.recipe
    return page.replace(markupsafe.escape(recipe), without_folder(recipe)) if share else page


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
