"""Redraw the pictures in charts.md from that page's own code: python docs/images/make.py"""

import contextlib
import re
import tempfile
from pathlib import Path

IMAGES = Path(__file__).resolve().parent
PICTURES = {"roc.png": "roc", "roc_by_fold.png": "panel_per_fold", "explorer.png": "explorer"}

if __name__ == "__main__":
    page = (IMAGES.parent / "charts.md").read_text(encoding="utf-8")
    variables = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for code in re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL):
            exec(code, variables)
    for file, name in PICTURES.items():
        variables[name].save(IMAGES / file, scale_factor=2)
