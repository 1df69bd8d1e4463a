"""The verbs advise arguments of their own. A dashboard's caller can pass only some of them."""

import re

_AVERAGE = re.compile(r",? or (use |pass )?average=( for several classes)?")
_OF_OTHER_VERBS = re.compile(r"; [^;]*\b(approx_bins|method=|cluster=|resamples=|per=)[^;]*")


def followable(message: str) -> str:
    """An error or a note, without the advice that a dashboard's caller could not follow."""
    return _OF_OTHER_VERBS.sub("", _AVERAGE.sub("", message))
