"""The HTML report: one page, with its plots inside it."""

import base64
import datetime
import io
from collections.abc import Callable

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from calib import plots
from calib.calibration.wording import prose_html
from calib.media.walk import printable
from calib.pairs.histogram import Histogram
from calib.storage.catalog import Catalog
from calib.tuning import Tuning

_FILES_LISTED = 200


def render_report(name: str, catalog: Catalog, histogram: Histogram, tuning: Tuning | str) -> str:
    """`tuning` is the result, or the reason that there is none."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("calib", "views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"printable": printable, "prose": prose_html}
    result = None if isinstance(tuning, str) else tuning
    histograms = [histogram.plot, histogram.plot_labelled][: 1 + histogram.has_labels]
    unhashed = [file for file in catalog.files if file.status != "ok"]
    return environment.get_template("report.html.j2").render(
        name=name,
        date=datetime.date.today().isoformat(),
        catalog=catalog,
        histogram=histogram,
        histogram_image=_png(*histograms),
        tuning=result,
        curves_image=_png(result.plot, result.plot_tradeoff) if result and result.labels else None,
        missing=None if result else tuning,
        unhashed=unhashed[:_FILES_LISTED],
        unlisted=max(len(unhashed) - _FILES_LISTED, 0),
    )


def _png(*panels: Callable[[Axes], Axes]) -> str:
    # A bare Figure needs no display and leaves the user's pyplot state alone.
    width, height = plots.PANEL_INCHES
    figure = Figure(figsize=(2 * width, height + 0.4), layout="constrained")
    for draw, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(ax)
    encoded = io.BytesIO()
    figure.savefig(encoded, format="png", dpi=140, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
