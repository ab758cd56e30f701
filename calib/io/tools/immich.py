"""Immich. Its setting is the cosine distance between its own embeddings, and includes its end."""

from calib.errors import BadInput
from calib.io.embedding_lists import import_embeddings
from calib.io.tools.terms import Request, Threshold, Tool, ToolSettings
from calib.store.imports import Imported

_HOW_TO_IMPORT = "Export its smart_search table, and import that"


def settings(rule: Threshold) -> ToolSettings:
    most = rule.recipe.most_th
    if not 1 <= rule.th <= most:
        raise BadInput(
            f"Immich takes a maxDistance from 0.001 to {most / 1000:g}, which is th=1 to {most}, "
            f"not {rule.th}."
        )
    distance = rule.th / rule.recipe.metric.scale.most
    usage = (
        "Set machineLearning.duplicateDetection.maxDistance, under Machine Learning in its "
        "settings, and run duplicate detection again for all assets."
    )
    return ToolSettings("immich", {"maxDistance": distance}, usage)


def read(request: Request) -> Imported:
    return import_embeddings("immich", request.table, request.root)


TOOL = Tool(read, settings, how_to_import=_HOW_TO_IMPORT, self_describing=True)
