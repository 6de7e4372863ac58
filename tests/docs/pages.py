"""Runs a page's code, in a copy of docs/examples.

A `text` block is the output of the block before it; after `<!-- lines with: PATTERN -->`, only the
lines that match. `python -m tests.docs.pages PAGE...` writes those blocks afresh.
"""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from pll_jax.cli import main
from tests.encoders.tiny import text_encoder

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"^(?:<!-- lines with: (?P<lines>[^\n]+) -->\n)?"
    r'```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n(?P<code>.*?)^```',
    re.MULTILINE | re.DOTALL,
)
# A folder of this name takes the place of the Hub's model.
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Ran(NamedTuple):
    names: dict[str, Any]  # What the page's Python defined.
    outputs: list[tuple[re.Match, str]]  # Each `text` block, and what it should hold.


def run(page: Path, folder: Path) -> Ran:
    shutil.copytree(ROOT / "docs/examples", folder, dirs_exist_ok=True)
    (folder / ENCODER).parent.mkdir()
    text_encoder(folder / ENCODER)
    ran, printed = Ran({"__name__": page.stem}, []), io.StringIO()
    with (
        contextlib.chdir(folder),
        mock.patch.object(sys, "path", [str(folder), *sys.path]),
        mock.patch.dict("os.environ", XDG_CACHE_HOME=str(folder / "cache")),
    ):
        for block in BLOCK.finditer(page.read_text("utf-8")):
            if block["language"] == "text":
                lines = printed.getvalue().strip("\n").splitlines()
                kept = (line for line in lines if re.search(block["lines"] or "", line))
                ran.outputs.append((block, "".join(f"{line.rstrip()}\n" for line in kept)))
            elif block["file"]:
                Path(block["file"]).write_text(block["code"], "utf-8")
            else:
                printed = _printed_by(block, ran.names)
    return ran


def _printed_by(block: re.Match, names: dict[str, Any]) -> io.StringIO:
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            if block["language"] == "python":
                exec(block["code"], names)
            else:
                assert block["language"] == "sh", "no test would run this block"
                for line in block["code"].replace("\\\n", "").splitlines():
                    _run_command(line)
    except BaseException as error:
        error.add_note(f"In this block:\n{block['code']}which printed:\n{printed.getvalue()}")
        raise
    return printed


def _run_command(line: str) -> None:
    """Installing and `make` are left to .ci/run, so only their names are checked."""
    program, *words = shlex.split(line, comments=True)
    if program == "pll-jax":
        assert main(words) == 0
    elif program == "make":
        assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
        assert re.search(rf"make .* {words[0]} ", (ROOT / ".ci/run").read_text())
    elif program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert {*re.findall(r"\[(\w+)\]", line)} <= project["optional-dependencies"].keys()
    else:
        print(subprocess.check_output(line, shell=True, text=True))


def renew(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        outputs = run(page, Path(folder)).outputs
    text = page.read_text("utf-8")
    for block, output in reversed(outputs):
        text = text[: block.start("code")] + output + text[block.end("code") :]
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        renew(Path(name).resolve())
