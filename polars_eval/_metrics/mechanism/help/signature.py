"""Builds a metric's public signature, with its types as a user would write them."""

from inspect import Parameter, Signature
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from polars_eval._metrics.mechanism.declaration import Declaration

_COLUMN = "str | Expr"


def signature_of(declared: Declaration) -> Signature:
    keyword = Parameter.KEYWORD_ONLY
    truth = [Parameter("truth", keyword, annotation=_COLUMN)] if declared.family.has_truth else []
    parameters = [
        Parameter("pred", Parameter.POSITIONAL_OR_KEYWORD, annotation=_COLUMN),
        *truth,
        Parameter("weight", keyword, default=None, annotation=f"{_COLUMN} | None"),
        *(
            option.replace(annotation=written(option.annotation))
            if option.annotation is not option.empty
            else option
            for option in declared.options.values()
        ),
    ]
    return Signature(parameters, return_annotation="Expr")


def written(kind: Any) -> str:
    """A type as source text, without module names or the rules that `Annotated` carries."""
    origin, parts = get_origin(kind), get_args(kind)
    if isinstance(kind, list):  # a Callable's arguments
        return f"[{', '.join(map(written, kind))}]"
    if origin is Annotated:
        return written(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(written, parts)))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]".replace("'", '"')
    if origin is not None and parts:
        return f"{written(origin)}[{', '.join(map(written, parts))}]"
    named = getattr(kind, "__forward_arg__", None) or getattr(kind, "__name__", kind)
    return "None" if kind is NoneType else "..." if kind is ... else str(named)
