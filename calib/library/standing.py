"""The library's calls that say what has been shown of its rule, or try another library's on it."""

from functools import partial
from typing import TYPE_CHECKING

from calib.calibration.spot_check.result import SpotCheck
from calib.collection.loading import Loader
from calib.collection.samples import user_seed
from calib.collection.showable import take_back_changed
from calib.core.paths import PathLike
from calib.core.rules.config import Config, as_config
from calib.core.rules.margin import DEFAULT_MARGIN, checked_margin
from calib.library.options import AnswersFrom, By, EitherKind, Margin, Seed
from calib.library.sessions import labeller, open_session
from calib.library.signatures import spelled_out
from calib.text.commands import command

if TYPE_CHECKING:  # a call loads what only it needs, so that commands start sooner
    from calib.calibration.certificates.history import CertificateHistory
    from calib.calibration.spot_check.checking import SpotChecking
    from calib.library import Library
    from calib.ui.labeller import Labeller


@spelled_out
def certificates(self: "Library", *, margin: Margin = DEFAULT_MARGIN) -> "CertificateHistory":
    """List every certificate that was exported, with its top-ups, and every spot check.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> list(lib.certificates().to_frame().columns[:4])
    ['time', 'kind', 'rule', 'event']
    """
    from calib.calibration.certificates.history import history_of

    return history_of(self._current, self._validator, margin=checked_margin(margin))


@spelled_out
def spot_check(
    self: "Library",
    config: Config | PathLike,
    *,
    oracle: AnswersFrom = None,
    kind: EitherKind = None,
    seed: Seed = None,
    by: By = None,
) -> SpotCheck:
    """Try another library's rule on about 20 of this library's matches, for each kind of file.

    If all are duplicates, the rule is written to `config_path` as spot-checked, and never as
    certified. A certified rule that is there stays. One false match flags the library, and `label`
    then starts from these answers and that rule's weights.

    Without an `oracle` it asks nothing, and goes by the answers that `label_spot_check` has stored.

    Parameters
    ----------
    config
        The other library's `Config`, or the path of it. Both libraries must have the same recipe.
    {options}

    Examples
    --------
    >>> lib.spot_check(config, oracle=same).passed
    False
    """
    checking = _checking(self, config, kind=kind, seed=seed)
    session = open_session(
        self, checking.open_task, oracle=oracle, next_task=checking.next_task, by=by
    )
    return checking.result(session.task, asked=session.progress.asked)


@spelled_out
def label_spot_check(
    self: "Library",
    config: Config | PathLike,
    *,
    loader: Loader | None = None,
    kind: EitherKind = None,
    seed: Seed = None,
    by: By = None,
) -> "Labeller":
    """Return the labelling widget, asking the questions of `spot_check`. It records the result too.

    Parameters
    ----------
    config
        The other library's `Config`, or the path of it.
    loader
        For files that are elsewhere, a function that fetches one, as for `label`.
    {options}

    Examples
    --------
    >>> widget = lib.label_spot_check(config)
    """
    if loader is not None:
        self._current.load_with(loader)
    config = as_config(config)
    checking = _checking(self, config, kind=kind, seed=seed)
    session = open_session(self, checking.open_task, next_task=checking.next_task, by=by)
    direction = config.video.direction if config.video else None
    return labeller(self, session, next_step=partial(command, "status"), direction=direction)


def _checking(
    library: "Library", config: Config | PathLike, *, kind: str | None, seed: int | None
) -> "SpotChecking":
    from calib.calibration.spot_check.checking import SpotChecking, rules_to_try

    take_back_changed(library._current.finished().catalog)
    steady = library._current.steady_from_now()
    return SpotChecking(
        steady,
        library._validator,
        rules_to_try(library._current, as_config(config), kind),
        path=library.config_path,
        seed=user_seed(library._database, seed),
    )
