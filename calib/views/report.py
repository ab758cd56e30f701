"""The HTML report: one page, with its plots inside it."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import jinja2

from calib import plots
from calib.calibration.wording import prose_html
from calib.media.previews import inline
from calib.media.walk import Kind, printable
from calib.pairs.histogram import Histogram
from calib.pairs.video_histogram import VideoHistogram
from calib.regression.matrix import Matrix
from calib.storage.catalog import Catalog
from calib.tuning import Tuning

_FILES_LISTED = 200


@dataclass(frozen=True)
class Section:
    """The findings for one kind of file. `missing` says why there is no `tuning`."""

    histogram: Histogram | VideoHistogram
    tuning: Tuning | None
    missing: str
    matrix: Matrix | None


def render_report(name: str, catalog: Catalog, sections: Mapping[Kind, Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("calib", "views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"printable": printable, "prose": prose_html}
    environment.filters |= {"png": plots.png, "inline": partial(inline, subtype="png")}
    flawed = [file for file in catalog.files if file.status != "ok"]
    return environment.get_template("report.html.j2").render(
        name=name,
        date=datetime.date.today().isoformat(),
        catalog=catalog,
        sections=sections,
        nouns={"image": "Pictures", "video": "Videos"},
        flawed=flawed[:_FILES_LISTED],
        unlisted=max(len(flawed) - _FILES_LISTED, 0),
    )
