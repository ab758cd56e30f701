"""The options that several public calls share, each with its type and its meaning.

`spelled_out` puts them into the signature and the docstring of each call that takes them.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, TypedDict

from calib.cleanup.groups.reference import Folders
from calib.core.paths import PathLike
from calib.core.recipes.registry import RecipeLike
from calib.core.rules.config import Config
from calib.execution.cluster import Client
from calib.io.user_tables import TableLike

Oracle = Callable[[str, str], bool]

OneKind = Annotated[str | None, '"image" or "video". The default is the first of `kinds`.']
EitherKind = Annotated[str | None, '"image" or "video". The default is both.']
Direction = Annotated[
    str | None,
    'For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".',
]

Precision = Annotated[
    float | None,
    "The share of matches that must be true duplicates, from 0 to 1. Without any target it is "
    "0.95.",
]
Preset = Annotated[
    str | None,
    'A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).',
]
SimilarIsSame = Annotated[bool, 'Whether a pair that was labelled "similar" counts as a duplicate.']


class TargetOptions(TypedDict, total=False):
    """What a rule must achieve. These are the keywords of `Target.of`."""

    precision: Precision
    preset: Preset
    recall: Annotated[
        float | None,
        "A target in place of `precision`: the share that must be found of the duplicates that "
        "calib came across. Cropped, mirrored and turned copies may not be among those.",
    ]
    f_beta: Annotated[
        float | None,
        "A target in place of `precision`: the best F-score with this beta. Above 1 favours "
        "recall.",
    ]
    knee: Annotated[
        bool, "A target in place of `precision`: the knee of the precision–recall curve."
    ]
    cost: Annotated[
        float | None,
        "A target in place of `precision`: the lowest cost, if one false match is as bad as this "
        "many missed duplicates.",
    ]
    cutoff: Annotated[
        float | None,
        "For videos, a cutoff to keep fixed while the best `th` is chosen: 0.2, 0.3 and so on.",
    ]
    similar_is_same: SimilarIsSame
    hash_only: Annotated[
        bool,
        "Whether to calibrate a plain `th`, where scanned pictures would get the verified rule. "
        "Later results are about the form that was last labelled.",
    ]


class RuleOptions(TypedDict, total=False):
    """Which rule to apply. These are the fields of `RuleChoice`."""

    th: Annotated[
        int | None,
        "Match within this distance, in place of the config's: bits, or thousandths for "
        "embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.",
    ]
    cutoff: Annotated[
        float | None,
        "The similarity that a match needs, in place of the config's. It is the videos', unless "
        '`kind` is "image".',
    ]
    config: Annotated[
        Config | PathLike | None,
        "A `Config`, or the path of one. Without this or `th`, the exported config is used.",
    ]
    kind: EitherKind
    direction: Direction


# Labelling
AnswersFrom = Annotated[
    Oracle | None,
    "A function `same(path_a, path_b) -> bool` that answers in place of a person. Its paths are "
    "relative to `root`.",
]
Budget = Annotated[
    int | None, "The most new questions to ask in this call. The default is no limit."
]
Seed = Annotated[
    int | None,
    "Decides which pairs are drawn. The first seed that a library is labelled with stays its seed.",
]
Margin = Annotated[
    float,
    "How far new matches may take a certificate's bound under its target, before it is outdated "
    "and needs a top-up. The default is 0.02, which is two points.",
]
KeepGoing = Annotated[bool, "Whether to ask on after the answer is settled."]
Sheets = Annotated[bool, "Whether to show many pairs to a screen. If not, each comes singly."]
By = Annotated[
    str | None, "The name to store with the answers. A person's default is their login name."
]
Labelled = Annotated[
    bool,
    "Whether to sweep just the labelled pairs, unweighted. The result is then about those pairs, "
    "not the library, and is never certified.",
]

# Comparing recipes
Rivals = Annotated[
    Sequence[RecipeLike] | None,
    "The recipes to rank, each as for `scan`. One alone is set beside the library's own, and "
    'imported hashes are always ranked. For pictures, one with "+patches" stands for its verified '
    "rule. The default is the usual ones.",
]
SecondRecipe = Annotated[
    RecipeLike | None,
    'The second recipe, as for `scan`. The default is "phash+patches".',
]

# Listing matches
AcceptedPairs = Annotated[
    TableLike | None, "An `a,b` table of pairs to pass over, as a path or a DataFrame."
]
Prefer = Annotated[
    Folders,
    "A reference folder, or a list of them. Its files are never spare, and represent their groups.",
]

# Where the work is done and kept
Store = Annotated[
    PathLike | None,
    "The SQLite file that holds the library. The default is `data/NAME.sqlite`, where NAME is the "
    "name of the folder or table.",
]
Workers = Annotated[
    int | None,
    "How many files to read at once, each in a process of its own. The default is one for each "
    "core, up to 8.",
]
Cluster = Annotated[
    Client | None,
    "A Dask client, or a scheduler's address. Its workers then read and compare the files.",
]
ShowProgress = Annotated[bool, "Whether to show a progress bar."]
