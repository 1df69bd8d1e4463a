"""Charts of result frames. Each function returns a plain Altair chart that holds its own data."""

import importlib as _importlib
import pkgutil as _pkgutil

from polars_eval.plot._calibration import calibration
from polars_eval.plot._confusion import confusion_matrix
from polars_eval.plot._curves import gain, pr, roc
from polars_eval.plot._estimates import compare, intervals
from polars_eval.plot._explorer import threshold_explorer
from polars_eval.plot._regression import predicted_vs_actual, residuals
from polars_eval.plot._report import report
from polars_eval.plot._sweep import threshold_sweep

__all__ = [
    "calibration",
    "compare",
    "confusion_matrix",
    "gain",
    "intervals",
    "pr",
    "predicted_vs_actual",
    "report",
    "residuals",
    "roc",
    "threshold_explorer",
    "threshold_sweep",
]

# Each module `_exports_*` adds its `__all__`.
for _module in _pkgutil.iter_modules(__path__):
    if _module.name.startswith("_exports_"):
        _added = _importlib.import_module(f"{__name__}.{_module.name}")
        globals().update({_name: getattr(_added, _name) for _name in _added.__all__})
        __all__ += _added.__all__
