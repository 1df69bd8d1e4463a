"""A metric and its options as text, such as `fbeta(beta=2)`, in Python and in a shell alike."""

import ast
from typing import Any

from polars_eval._inputs.errors import InputError
from polars_eval._messages import python

RULE = "give each option once, by name, as a number, word, list or quoted text"
_WORDS = {"true": True, "false": False}


def bare_name(text: str) -> str:
    """The metric's name, without any options."""
    return text.partition("(")[0].strip()


def parse_metric(text: str) -> tuple[str, dict[str, Any]]:
    """Splits the text into a name and options with Python's parser. Nothing is evaluated."""
    options = text.partition("(")[2] if "(" in text else ")"
    try:
        call = ast.parse(f"f({options}", mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
            given = {each.arg: _literal(each.value) for each in call.keywords if each.arg}
            if len(given) == len(call.keywords):
                return bare_name(text), given
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise InputError(
        f"The metric {text!r} cannot be read",
        RULE + python(', as in "fbeta(beta=2)"', shell=""),
        python("pass several metrics as a list"),
    )


def _literal(node: ast.expr) -> Any:
    """Reads an option's value. A bare word is text, since nested quotes are awkward in a shell."""
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id, node.id)
    if isinstance(node, ast.List):
        return [_literal(each) for each in node.elts]
    return ast.literal_eval(node)
