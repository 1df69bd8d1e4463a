"""Builds the manual as a site in build/site, which can be read with no network. Run: make site

The README becomes the home page. The gallery's code is run, and each picture put after its call.
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE, SITE = ROOT / "build" / "site_source", ROOT / "build" / "site"
CODE = re.compile(r"^```python\n(.*?)^```\n", re.M | re.S)
# A browser starts no worker from a file on disk, but it does start one from that file's text.
WORKER_FROM_TEXT = """\
if (location.protocol === "file:") {{
  const NativeWorker = Worker, source = new Blob([{source}], {{ type: "text/javascript" }});
  window.Worker = function () {{ return new NativeWorker(URL.createObjectURL(source)); }};
}}
"""


def stage() -> None:
    """Copies the pages into one folder, with the examples that they link to as pages."""
    shutil.rmtree(SOURCE, ignore_errors=True)
    shutil.copytree(ROOT / "docs", SOURCE, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    home = (ROOT / "README.md").read_text(encoding="utf-8")
    home = home.replace("](docs/", "](").replace('src="docs/', 'src="')
    (SOURCE / "index.md").write_text(home, encoding="utf-8")
    for page in SOURCE.glob("*.md"):
        text = page.read_text(encoding="utf-8").replace("](../README.md", "](index.md")
        text = re.sub(r"\]\((?:\.\./)?(examples/\w+)\.py\)", r"](\1.md)", text)
        page.write_text(text, encoding="utf-8")
    (SOURCE / "examples").mkdir()
    for script in (ROOT / "examples").glob("*.py"):
        text = f"# {script.name}\n\n```python\n{script.read_text(encoding='utf-8')}```\n"
        (SOURCE / "examples" / f"{script.stem}.md").write_text(text, encoding="utf-8")


def draw_gallery() -> None:
    """Shows the `chart` or `page` that each block of the gallery makes."""
    gallery, names = SOURCE / "gallery.md", {}

    def with_picture(block: re.Match[str]) -> str:
        exec(block[1], names)
        if page := names.pop("page", None):
            page.save(SOURCE / "images" / "dashboard.html")
            link = "[![The dashboard](images/dashboard.png)](images/dashboard.html)"
            return f"{block[0]}\n{link}\n\n[Open the dashboard](images/dashboard.html)\n"
        if (chart := names.pop("chart", None)) is None:
            return block[0]
        name = re.findall(r"pe\.plot\.(\w+)", block[1])[-1]
        chart.properties(background="white").save(SOURCE / "images" / f"gallery_{name}.svg")
        return f"{block[0]}\n![The chart {name}](images/gallery_{name}.svg)\n"

    gallery.write_text(CODE.sub(with_picture, gallery.read_text(encoding="utf-8")), "utf-8")


def write_for_language_models(project: dict) -> None:
    """Writes llms.txt, which lists a Markdown copy of each page with its first sentence."""
    lines = [f"# {project['site_name']}", "", f"> {project['site_description']}"]
    for section in project["nav"]:
        [(title, pages)] = section.items()
        lines += ["", f"## {title}", ""]
        for name in [pages] if isinstance(pages, str) else pages:
            text = (SOURCE / name).read_text(encoding="utf-8")
            (SITE / name).write_text(text, encoding="utf-8")
            heading, *blocks = CODE.sub("", text).split("\n\n")
            prose = " ".join(next(b for b in blocks if re.match(r"\s*[\w`]", b)).split())
            lines.append(
                f"- [{heading.lstrip('# ')}]({name}): {re.split(r'(?<=[.:?]) ', prose)[0]}"
            )
    (SITE / "llms.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def build() -> None:
    stage()
    draw_gallery()
    command = [sys.executable, "-m", "zensical", "build", "--strict", "--clean"]
    subprocess.run(command, cwd=ROOT, check=True)
    [worker] = SITE.glob("assets/javascripts/workers/search*.js")
    shim = WORKER_FROM_TEXT.format(source=json.dumps(worker.read_text(encoding="utf-8")))
    (SITE / "iframe-worker.js").write_text(shim, encoding="utf-8")
    settings = tomllib.loads((ROOT / "zensical.toml").read_text(encoding="utf-8"))
    write_for_language_models(settings["project"])
    print(f"Open {SITE.relative_to(ROOT) / 'index.html'}")


if __name__ == "__main__":
    build()
