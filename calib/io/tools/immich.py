"""Immich. Its setting is the cosine distance between its own embeddings, and includes its end."""

from calib.errors import BadInput
from calib.io.tools import embeddings
from calib.io.tools.terms import Request, ToolSettings
from calib.recipes.registry import recipe_named
from calib.rules.rule import Rule
from calib.store.imported import Imported

HOW = "Export its smart_search table, and import that with --from immich."


def read(request: Request) -> Imported:
    return embeddings.read_as("immich", request)


def settings(rule: Rule) -> ToolSettings:
    if not 1 <= rule.th <= (most := recipe_named(rule.recipe).most_th):
        raise BadInput(
            f"Immich takes a maxDistance from 0.001 to {most / 1000:g}, which is th=1 to {most}, "
            f"not {rule.th}."
        )
    distance = rule.th / rule.scale.most
    usage = (
        "Set machineLearning.duplicateDetection.maxDistance, under Machine Learning in its "
        "settings, and run duplicate detection again for all assets."
    )
    return ToolSettings("immich", {"maxDistance": distance}, usage)
