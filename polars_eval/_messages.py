"""Errors and notes as values: a cause, and the fixes that a reader could try.

The same message may reach someone who calls a verb, scores arrays, makes a page or types a command.
So it refers to an argument with `arg` or `kwarg`, and marks advice that needs Python with
`python`. It becomes text for the current `Audience`, without the fixes that they cannot follow.

    Message(
        "the labels are text",
        "name the positive class with " + kwarg("positive"),
        python("map them with pl.col('y') == 'spam'"),
    )

In a shell, that reads "the labels are text; name the positive class with --positive".
"""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Audience:
    """Who reads a message, and what they are able to pass.

    Attributes
    ----------
    medium
        Whether they call functions on frames, call them on arrays, or type commands.
    arguments
        The arguments that they can pass. None stands for all.
    flags
        The arguments that they know as options of a command, such as --positive.
    """

    medium: Literal["frames", "arrays", "shell"] = "frames"
    arguments: frozenset[str] | None = None
    flags: frozenset[str] = frozenset()

    def can_pass(self, name: str) -> bool:
        return self.arguments is None or name in self.arguments

    def limited_to(self, arguments: Iterable[str]) -> "Audience":
        """The same readers, when they call something that takes only these arguments."""
        return replace(self, arguments=frozenset(filter(self.can_pass, arguments)))


_PYTHON = Audience()
_AUDIENCE = ContextVar("audience", default=_PYTHON)


def current_audience() -> Audience:
    return _AUDIENCE.get()


@contextmanager
def addressing(audience: Audience) -> Iterator[None]:
    """Words every error and note that this thread makes within the block for this audience."""
    token = _AUDIENCE.set(audience)
    try:
        yield
    finally:
        _AUDIENCE.reset(token)


@dataclass(frozen=True)
class _Argument:
    """A reference to an argument. `value` is empty, or holds the one value that is suggested."""

    name: str
    is_keyword: bool
    value: tuple[object, ...] = ()

    def suits(self, audience: Audience) -> bool:
        return audience.can_pass(self.name)

    def text(self, audience: Audience) -> str:
        if self.name in audience.flags:
            values = (shlex.quote(str(value)) for value in self.value if value is not True)
            return " ".join([f"--{self.name.replace('_', '-')}", *values])
        if self.is_keyword:
            return f"{self.name}={''.join(map(repr, self.value))}"
        return f"`{self.name}`"


@dataclass(frozen=True)
class _Wording:
    """Words that differ by the medium. None means that a medium has no such advice."""

    frames: str | None
    arrays: str | None
    shell: str | None

    def suits(self, audience: Audience) -> bool:
        return getattr(self, audience.medium) is not None

    def text(self, audience: Audience) -> str:
        words: str | None = getattr(self, audience.medium)
        return (self.frames or "") if words is None else words


@dataclass(frozen=True)
class Phrase:
    """Words, some of which depend on the audience. Join it to text or to another with `+`."""

    parts: tuple[str | _Argument | _Wording, ...]

    def __add__(self, other: "Words") -> "Phrase":
        return Phrase(self.parts + _as_phrase(other).parts)

    def __radd__(self, other: str) -> "Phrase":
        return Phrase((other, *self.parts))

    def __str__(self) -> str:
        audience = current_audience()
        return "".join(p if isinstance(p, str) else p.text(audience) for p in self.parts)

    @property
    def can_be_followed(self) -> bool:
        audience = current_audience()
        return all(isinstance(part, str) or part.suits(audience) for part in self.parts)


Words: TypeAlias = str | Phrase


def arg(name: str) -> Phrase:
    """Refers to an argument that was given: "`by`" in Python, and "--by" in a shell."""
    return Phrase((_Argument(name, is_keyword=False),))


def kwarg(name: str, *value: object) -> Phrase:
    """Shows an argument as it is passed, perhaps with a value: "by='day'", or "--by day"."""
    return Phrase((_Argument(name, is_keyword=True, value=value),))


def python(words: str, *, shell: str | None = None, arrays: str | None = None) -> Phrase:
    """Words that need Python, with those that replace them in a shell or for arrays.

    Without `shell`, a fix that holds these words is left out on the command line.
    """
    return Phrase((_Wording(words, words if arrays is None else arrays, shell),))


def shell(words: str) -> Phrase:
    """Words for the command line alone. Elsewhere, a fix that holds them is left out."""
    return Phrase((_Wording(None, None, words),))


CAST = python("cast", shell="convert")


class Message:
    """What is the matter, and alternative ways to mend it. `str()` words it for the audience."""

    def __init__(self, cause: Words, *fixes: Words) -> None:
        self.cause, self.fixes = cause, fixes

    def __str__(self) -> str:
        advice = ", or ".join(str(fix) for fix in self.fixes if can_be_followed(fix))
        return f"{self.cause}; {advice}" if advice else str(self.cause)


def can_be_followed(advice: Words) -> bool:
    """Whether the current audience has all that this advice needs."""
    return _as_phrase(advice).can_be_followed


def _as_phrase(words: Words) -> Phrase:
    return words if isinstance(words, Phrase) else Phrase((words,))
