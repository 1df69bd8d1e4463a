"""The built-in metrics, with a module of formulas for each family.

Declaring a metric in one of these modules exports it. Type checkers read `__init__.pyi`, which
`make docs` writes.
"""

import importlib
import pkgutil

from polars_eval._metrics.mechanism.declaration import BUILT_IN
from polars_eval._metrics.mechanism.functions import function_of

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = list(BUILT_IN)
globals().update({name: function_of(name) for name in BUILT_IN})
