"""Messages are written for the columns of a frame. This fits their advice to arrays."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from polars_eval._inputs.errors import InputError
from polars_eval._scoring.choice import Choice

_FOR_ARRAYS = {
    r"put a model's columns together, as in pred=pl\.struct\([^)]*\)": "predict a matrix",
    r"make the truth a List too, as in truth=pl\.concat_list\([^)]*\)": "make the truth lists too",
    r"use fill_nan\(None\)": "put None in its place",
    r"(?s)\s*This error occurred in the following expression.*": "",  # added by Polars
}
_OR_AVERAGE = r",? or (use )?average=( for several classes)?"


@contextmanager
def advice_for_arrays(choice: Choice) -> Iterator[None]:
    """Rewords the errors of bad input that are raised within it."""
    try:
        yield
    except InputError as error:
        error.args = (reworded(str(error), choice),)
        raise


def reworded(message: str, choice: Choice) -> str:
    """The message, without advice on expressions, or on an option that the metric lacks."""
    for pattern, replacement in _FOR_ARRAYS.items():
        message = re.sub(pattern, replacement, message)
    return message if choice.takes("average") else re.sub(_OR_AVERAGE, "", message)
