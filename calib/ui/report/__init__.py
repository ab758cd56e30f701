"""The HTML report: one page, with its plots and thumbnails inside it."""

import datetime
import io
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

import markupsafe
import numpy as np
from PIL import Image

from calib.calibration.histogram import Histogram, histogram_of
from calib.calibration.overlap import side_phrases
from calib.calibration.rates import rate_text, rate_texts
from calib.calibration.tuning.examples import Example, Examples
from calib.calibration.tuning.false_matches import FalseMatches
from calib.calibration.tuning.recommendation import tune
from calib.calibration.tuning.result import Tuning
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import NOUNS
from calib.core.media.previews import inline
from calib.core.metrics.settings import Setting
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import without_folder
from calib.core.rules.config import Config
from calib.core.rules.rule import Rule
from calib.errors import NotEnoughLabels
from calib.plots.style import png
from calib.regression.matrix import Matrix
from calib.stats.targets import Target
from calib.store.catalog import Catalog
from calib.text.commands import addressing, audience, command
from calib.text.tables import templates
from calib.ui.gallery import Gallery, Json

_FILES_LISTED = 200
_AT_LINE, _MATRIX_MATCHES, _MATRIX_OTHERS = 4, 6, 2


@dataclass(frozen=True)
class ReportData:
    """`missing` says why there is no `tuning`. `rule` is the recommended one, or the customary."""

    rule: Rule
    histogram: Histogram
    tuning: Tuning | None
    missing: str
    inside: list[Example]
    outside: list[Example]
    matrix: Matrix
    false: list[Example]

    @property
    def recommended(self) -> bool:
        return self.tuning is not None and self.tuning.setting is not None


def _gather(
    current: Snapshots, collection: Collection, target: Target, labelled: bool
) -> ReportData:
    current.finished().comparable(collection.kind, collection.direction)
    try:
        tuning, missing = tune(current, target, labelled, collection.kind, collection.direction), ""
    except NotEnoughLabels as error:
        tuning, missing = None, str(error)
    collection = collection.under(tuning.weights if tuning else None)
    grid = collection.frame.strata.grid
    setting = grid.settings[grid.usual]
    if tuning and tuning.th is not None:
        setting = Setting(tuning.th, tuning.cutoff)
    rule = Rule(collection.recipe.name, *setting, collection.direction, weights=collection.weights)
    at_line: tuple[list[Example], list[Example]] = [], []
    # A sweep of labelled pairs reaches further than the sample.
    if (row := grid.row_of(setting)) is not None:
        examples = Examples(collection, similar_is_same=target.similar_is_same)
        at_line = examples.at_line(row, count=_AT_LINE)
    histogram = histogram_of(collection.plain, collection.answers(), th=rule.th)
    origins = tuning and tuning.false_matches
    false = _origin_examples(collection.plain, origins) if origins else []
    matrix = _matrix(collection, rule)
    return ReportData(rule, histogram, tuning, missing, *at_line, matrix, false)


def _origin_examples(collection: Collection, origins: FalseMatches) -> list[Example]:
    apart = zip(
        origins.examples, origins.origins, collection.index.describe(origins.examples), strict=True
    )
    return [Example(pair, f"{origin.name}; {text}", None) for pair, origin, text in apart]


def _matrix(collection: Collection, rule: Rule) -> Matrix:
    """The file with the most matches, some of those, and two that it does not match."""
    catalog, contents = collection.catalog, collection.catalog.contents
    sizes = collection.index.equal.sizes
    matches = sizes - 1
    for pairs, _ in collection.index.matches(rule.setting):
        np.add.at(matches, pairs.ravel(), sizes[pairs[:, ::-1].ravel()])
    hub = int(collection.index.equal.firsts[matches.argmax()])

    def fingerprint(content: bytes) -> Fingerprint:
        mtime_ns = catalog.oldest[content].mtime_ns
        descriptor = collection.descriptors.of(content) if rule.weights else None
        # One that can no longer be read is shown as having no score.
        value = None if rule.weights and not descriptor else catalog.items[content]
        return Fingerprint(
            rule.recipe, content, value, collection.kind, mtime_ns=mtime_ns, descriptor=descriptor
        )

    rest = np.delete(np.arange(len(contents)), hub)
    near = collection.index.neighbours(hub, rest, rule.setting).items
    far = np.setdiff1d(rest, near)
    others = *near[: _MATRIX_MATCHES - 1], *far[:: -(-len(far) // _MATRIX_OTHERS) or 1]
    chosen = [contents[item] for item in (hub, *others)]
    files = [catalog.settings.root / catalog.name(content) for content in chosen]
    return Matrix.of(files, list(map(fingerprint, chosen)), Config.of([rule]))


def render_report(
    current: Snapshots,
    target: Target,
    labelled: bool,
    kind: str | None,
    direction: str | None,
    *,
    share: bool,
) -> str:
    """Give the page. With `share`, it has no thumbnail and no name of a file or folder."""
    with addressing(replace(audience(), shared=share)):
        return _page(current, target, labelled, kind, direction)


def _page(
    current: Snapshots, target: Target, labelled: bool, kind: str | None, direction: str | None
) -> str:
    share = audience().shared
    snapshot, name = current.finished(), current.database.name
    catalog, gallery, each = snapshot.catalog, Gallery(snapshot), snapshot.to_label.each
    environment = templates().overlay()
    plotting = {"png": png, "inline": _inline_plot}
    environment.filters = environment.filters | plotting
    environment.filters |= {"card": partial(_card, gallery), "number": "{:,}".format}
    flawed = [file for file in catalog.files if file.status != "ok"]
    page = environment.get_template("ui/report/report.html.j2").render(
        name="a library" if share else name,
        share=share,
        date=datetime.date.today().isoformat(),
        version=version("phash-calib"),
        files=catalog.summary,
        sample=catalog.settings.sample,
        kinds={own.kind: _gather(current, own, target, labelled) for own in each(kind, direction)},
        nouns=NOUNS,
        command=command,
        rate_texts=rate_texts,
        rate_text=rate_text,
        flaws=Counter(file.status for file in flawed),
        flawed=[] if share else flawed[:_FILES_LISTED],
    )
    return _without_names(page, catalog) if share else page


def _without_names(page: str, catalog: Catalog) -> str:
    settings = catalog.settings
    private = {settings.recipe: without_folder(settings.recipe)}
    for between in filter(None, [catalog.between, settings.selection.between]):
        private |= {str(between): "between two folders", between.options: " --between A B"}
        private |= dict(zip(side_phrases(between), (" of B ", " in A."), strict=True))
    if excluded := settings.selection.excluded:
        private[f"leaves out {', '.join(excluded)}"] = "leaves out some files"
    for text, public in private.items():
        page = page.replace(markupsafe.escape(text), public)
    return page


def _card(gallery: Gallery, example: Example) -> Json:
    card = gallery.card(example)
    return card | {"sides": zip(card["names"], gallery.thumbnails(*card["files"]), strict=True)}


def _inline_plot(png: bytes) -> str:
    smaller = io.BytesIO()
    Image.open(io.BytesIO(png)).save(smaller, "WEBP", lossless=True)
    return inline(smaller.getvalue(), "webp")
