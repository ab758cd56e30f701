"""Shows a call's shared options to `help`, to Jupyter's `?` and to `inspect.signature`."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterator
from inspect import Parameter
from typing import Annotated, ParamSpec, TypeVar, get_args, get_origin

Options = ParamSpec("Options")
Result = TypeVar("Result")

_INDENT = "    "
_WIDTH = 96


def spelled_out(call: Callable[Options, Result]) -> Callable[Options, Result]:
    """Give a public call the signature and the docstring that it would have if written in full.

    `**keywords: Unpack[SomeOptions]` becomes one keyword for each field, and any other keyword is
    refused. The meaning of each option from options.py takes the place of `{options}` in the
    docstring.
    """
    written = inspect.signature(call)
    parameters = list(_unpacked(written))
    signature = written.replace(parameters=list(map(_without_meaning, parameters)))
    entries = [_entry(parameter) for parameter in parameters if _has_meaning(parameter)]
    call.__doc__ = (inspect.getdoc(call) or "").format(options="\n".join(entries))
    call.__signature__ = signature  # type: ignore[attr-defined]

    @functools.wraps(call)
    def checked(*arguments: Options.args, **keywords: Options.kwargs) -> Result:
        if unknown := [name for name in keywords if name not in signature.parameters]:
            raise TypeError(f"{call.__name__}() got an unexpected keyword argument {unknown[0]!r}")
        return call(*arguments, **keywords)

    return checked


def _unpacked(signature: inspect.Signature) -> Iterator[Parameter]:
    """Its parameters, with a keyword for each field of a group. Those are off unless given."""
    for parameter in signature.parameters.values():
        if parameter.kind is not Parameter.VAR_KEYWORD:
            yield parameter
            continue
        [group] = get_args(parameter.annotation)
        for name, annotation in group.__annotations__.items():
            default = False if get_args(annotation)[0] is bool else None
            yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _has_meaning(parameter: Parameter) -> bool:
    return get_origin(parameter.annotation) is Annotated


def _without_meaning(parameter: Parameter) -> Parameter:
    if not _has_meaning(parameter):
        return parameter
    bare_type, _meaning = get_args(parameter.annotation)
    return parameter.replace(annotation=bare_type)


def _entry(parameter: Parameter) -> str:
    """The option's lines under "Parameters"."""
    _bare_type, meaning = get_args(parameter.annotation)
    return f"{parameter.name}\n{_wrapped(meaning)}"


@functools.cache  # most options are shared, and every command waits for this
def _wrapped(meaning: str) -> str:
    return textwrap.fill(
        meaning, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT, break_on_hyphens=False
    )
