"""Fills in the arguments that a verb's docstring leaves to another's, or to the shared texts."""

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

from polars_eval._help.texts import SHARED, USUAL
from polars_eval._metrics.mechanism.help.docstring import Docstring

OWN_DOCS: dict[str, str] = {}  # each verb's docstring as it was written

_REFERENCE = re.compile(r"\b(?:of|See|[Aa]s\s+for|[Aa]s\s+in)\s+`(\w+)`")
_ONLY_A_REFERENCE = re.compile(r"^As for `(\w+)`\.\s*")
_SEE_ELSEWHERE = re.compile(
    r"\s*(?:The\s+(?:other\s+)?arguments|Arguments\s+that\s+are\s+not\s+listed\s+here)"
    r"\s+are\s+those\s+of\s+`\w+`\."
)


def complete_help(verb: Callable[..., Any]) -> str:
    """The verb's docstring, with an entry for each argument, in the order of the signature."""
    name, arguments = verb.__name__, list(inspect.signature(verb).parameters)
    doc = Docstring.parse(OWN_DOCS.setdefault(name, inspect.getdoc(verb) or ""))
    entries = {names: _spelt_out(names, text) for names, text in doc.parameters.items()}
    unlisted = [a for a in arguments if not any(a in names.split(", ") for names in entries)]
    added = {argument: _meaning(argument, _referred_to(name)) for argument in unlisted}
    if all(added.values()):
        doc.description = _SEE_ELSEWHERE.sub("", doc.description)

    def position(entry: tuple[str, str]) -> int:
        first = entry[0].split(", ")[0]
        return arguments.index(first) if first in arguments else len(arguments)

    entries |= {argument: text for argument, text in added.items() if text}
    doc.parameters = dict(sorted(entries.items(), key=position))
    return str(doc)


def _spelt_out(names: str, text: str) -> str:
    """An entry for several arguments, or one that points to another verb, gains what they mean."""
    arguments, reference = names.split(", "), _ONLY_A_REFERENCE.match(text)
    rest = text[reference.end() :] if reference else text
    if len(arguments) == 1:
        meaning = _meaning(names, iter(reference.groups())) if reference else None
        return f"{meaning} {rest}" if meaning else text
    lines = [f"`{name}`: {SHARED[name]}" for name in arguments if name in SHARED]
    return "\n".join(filter(None, [rest if len(lines) == len(arguments) else text, *lines]))


def _meaning(argument: str, verbs: Iterator[str]) -> str | None:
    """What the first of these verbs that lists the argument by itself says; else the usual."""
    for verb in verbs:
        text = Docstring.parse(OWN_DOCS.get(verb, "")).parameters.get(argument)
        # What a verb says of its frame, or `report` of a shared argument, is about its own result.
        if text and argument != "frame" and (verb != "report" or argument not in SHARED | USUAL):
            return text
    return SHARED.get(argument) or USUAL.get(argument)


def _referred_to(name: str) -> Iterator[str]:
    found = [name]
    for verb in found:
        description = Docstring.parse(OWN_DOCS.get(verb, "")).description
        found += [other for other in _REFERENCE.findall(description) if other not in found]
        yield verb
