"""PostgreSQL, from version 14. It makes no hashes, and compares those of any recipe by XOR."""

from calib.core.metrics.transforms import PLAIN
from calib.errors import BadInput
from calib.io.hash_encodings import round_up
from calib.io.tools import table
from calib.io.tools.terms import Threshold, Tool, ToolSettings, Value
from calib.text.commands import command

_BIGINT_BITS = 64


def settings(rule: Threshold) -> ToolSettings:
    """Give the predicate for a column of type bit, and for a bigint if the hash fits one."""
    recipe = rule.recipe
    bits = recipe.metric.bits
    if not bits or rule.cutoff is not None or recipe.metric.options != PLAIN:
        raise BadInput(
            f"{recipe.name} compares more than one hash for each file, so it has no predicate on "
            "two columns. Calibrate a plain hash of pictures, such as phash."
        )
    width = round_up(bits, 4)  # as its hex digits spell it
    values: dict[str, Value] = {"bit": f"bit_count(a.hash # b.hash) <= {rule.th}"}
    usage = f"Store the hex that {command('files')} lists as ('x' || hex)::bit({width})"
    if width <= _BIGINT_BITS:
        values["bigint"] = f"bit_count((a.hash # b.hash)::bit({_BIGINT_BITS})) <= {rule.th}"
        usage += ", and add ::bigint for a bigint column"
    return ToolSettings("postgres", values, f"{usage}. The hashes must be those of {recipe.name}.")


TOOL = Tool(table.read, settings, takes_any_recipe=True)
