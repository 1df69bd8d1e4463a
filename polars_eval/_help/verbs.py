"""Gives every argument in a verb's signature an entry in its help."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from polars_eval._dashboard import dashboard
from polars_eval._help.texts import SHARED, USUAL
from polars_eval._inference.intervals import intervals
from polars_eval._inference.leaderboard import leaderboard
from polars_eval._metrics.mechanism.help.docstring import Docstring
from polars_eval._reports.best_threshold import best_threshold
from polars_eval._reports.curves import pr_curve, roc_curve
from polars_eval._reports.threshold_sweep import threshold_sweep

_Verb: TypeAlias = Callable[..., Any]

OWN_DOCS: dict[str, str] = {}  # each verb's docstring as it was written

# The verbs that take the help for some of their arguments from another verb's docstring.
_BORROWED: dict[_Verb, tuple[_Verb, list[str]]] = {
    best_threshold: (threshold_sweep, ["thresholds", "metrics", "cost", "approx_bins"]),
    dashboard: (threshold_sweep, ["cost"]),
    leaderboard: (intervals, ["method"]),
    pr_curve: (roc_curve, ["level", "counts"]),
}


def complete_help(verb: _Verb) -> str:
    """The verb's docstring, with an entry for each argument, in the order of the signature.

    An entry holds the text that the verb borrows from another, followed by its own. An argument
    with neither gets the shared text.
    """
    doc, arguments = _own_doc(verb), list(inspect.signature(verb).parameters)
    entries = {names: _with_shared_texts(names, text) for names, text in doc.parameters.items()}
    source, borrowed = _BORROWED.get(verb, (verb, []))
    for argument in borrowed:
        entries[argument] = f"{_own_doc(source).parameters[argument]} {entries.get(argument, '')}"
    listed = ", ".join(entries).split(", ")
    defaults = USUAL | SHARED
    entries |= {name: defaults[name] for name in arguments if name in defaults.keys() - listed}

    def position(entry: tuple[str, str]) -> int:
        first = entry[0].split(", ")[0]
        return arguments.index(first) if first in arguments else len(arguments)

    doc.parameters = dict(sorted(entries.items(), key=position))
    return str(doc)


def _own_doc(verb: _Verb) -> Docstring:
    """The verb's docstring as it was written, even after its help has been completed."""
    return Docstring.parse(OWN_DOCS.setdefault(verb.__name__, inspect.getdoc(verb) or ""))


def _with_shared_texts(names: str, text: str) -> str:
    """Extends an entry that names several arguments by a line for each shared one among them."""
    arguments = names.split(", ")
    if len(arguments) == 1:
        return text
    return "\n".join([text, *(f"`{name}`: {SHARED[name]}" for name in arguments if name in SHARED)])
