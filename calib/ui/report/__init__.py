"""The HTML report: one page, with its plots and thumbnails inside it."""

import datetime
import io
from collections import Counter
from dataclasses import replace
from functools import partial
from importlib.metadata import version

import jinja2
from PIL import Image

from calib.calibration.certificates.history import CertificateHistory
from calib.calibration.rates import both_rates, rate_words
from calib.calibration.tuning.examples import Example
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import NOUNS
from calib.core.media.previews import inline
from calib.core.recipes.recipe import without_folder
from calib.core.rules.target import Target
from calib.plots.style import Panel, framed
from calib.text.commands import Placeholder, addressing, audience, command
from calib.text.tables import templates
from calib.ui.gallery import Gallery, Json
from calib.ui.report.findings import findings_of, terms_for

_FILES_LISTED = 200


def render_report(
    current: Snapshots,
    target: Target,
    *,
    history: CertificateHistory,
    labelled: bool,
    kind: str | None,
    direction: str | None,
    share: bool,
) -> str:
    """Give the page. With `share`, it has no thumbnail and no name of a file or folder."""
    with addressing(replace(audience(), shared=share)):
        snapshot = current.finished()
        catalog = snapshot.catalog
        findings = {
            collection.kind: findings_of(current, collection, target, labelled=labelled)
            for collection in snapshot.to_label.each(kind, direction)
        }
        flawed = [file for file in catalog.files if file.status != "ok"]
        baseline = Placeholder("BASELINE")
        return _template(Gallery(snapshot)).render(
            name="a library" if share else current.database.name,
            share=share,
            date=datetime.date.today().isoformat(),
            version=version("phash-calib"),
            files=catalog.summary,
            sample=catalog.settings.sample,
            kinds=findings,
            terms=terms_for(list(findings.values())),
            history=history,
            flaws=Counter(file.status for file in flawed),
            flawed=[] if share else flawed[:_FILES_LISTED],
            save_matrix=command("matrix", Placeholder("FILE..."), save=baseline),
            check_matrix=command("check", baseline),
            list_files=command("files"),
        )


def _template(gallery: Gallery) -> jinja2.Template:
    environment = templates().overlay()
    environment.filters = environment.filters | {
        "chart": _chart,
        "card": partial(_card, gallery),
        "number": "{:,}".format,
        "without_folder": without_folder,
    }
    helpers = {"nouns": NOUNS, "rate_words": rate_words, "both_rates": both_rates}
    return environment.get_template("ui/report/report.html.j2", globals=helpers)


def _card(gallery: Gallery, example: Example) -> Json:
    """An example pair, with the name and the thumbnail of each side."""
    card = gallery.card(example)
    return card | {"sides": zip(card["names"], gallery.thumbnails(*card["files"]), strict=True)}


def _chart(panel: Panel) -> str:
    """A panel as a data address of its own, so that a narrow page can stack the panels."""
    png, _ = framed(panel)
    smaller = io.BytesIO()
    Image.open(io.BytesIO(png)).save(smaller, "WEBP", lossless=True)
    return inline(smaller.getvalue(), "webp")
