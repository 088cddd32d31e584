"""Runs the Python and Scala of the README and docs/. A `text output` block right after one is what it prints."""

import importlib.util
import os
import re
from itertools import pairwise
from typing import NamedTuple

import pyspark
import pytest

from processes import JAR, ROOT, SPARK_HOME, run

markdown_it = (importlib.import_module if os.environ.get("CI") else pytest.importorskip)("markdown_it")
# CI has PyTorch beside PySpark 4 only.
RUNS_TORCH = importlib.util.find_spec("torch") or (os.environ.get("CI") and not pyspark.__version__.startswith("3."))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


class Block(NamedTuple):
    line: int
    code: str
    output: str | None


def blocks(page, language):
    tokens = markdown_it.MarkdownIt().parse(page.read_text("utf-8"))
    return [
        Block(token.map[0] + 1, token.content, after.content.strip() if after and after.info == "text output" else None)
        for token, after in pairwise([*tokens, None])
        if token.type == "fence" and token.info == language
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_runs_as_the_page_says(page, spark, capsys):
    """A block sees `spark`, and what the blocks before it on its page have defined."""
    names = {"__name__": "__main__", "spark": spark}
    for block in blocks(page, "python"):
        if "lockstep.torch" in block.code and not RUNS_TORCH:
            pytest.skip(f"{page}:{block.line} needs PyTorch")
        # The blank lines make a traceback name the page's own.
        exec(compile("\n" * block.line + block.code, page, "exec"), names)
        printed = capsys.readouterr().out.strip()
        if block.output is not None:
            assert printed == block.output, f"{page}:{block.line}"


def test_scala_runs_in_spark_shell_as_the_pages_say(tmp_path):
    """All pages share one shell, since it is slow to start."""
    typed = {f"{page}:{block.line}": block for page in PAGES for block in blocks(page, "scala")}
    # Joined in the shell, so that an echo of the line does not count.
    end = 'println("end of" + " block")\n'
    (tmp_path / "typed").write_text("".join(block.code + end for block in typed.values()) + ":quit\n")
    shell = [SPARK_HOME / "bin" / "spark-shell", "--master", "local[4]", "--jars", JAR]
    command = ["sh", "-c", 'exec "$@" <typed', "sh", *shell]
    output = "\n".join(run(command, tmp_path, SPARK_SUBMIT_OPTS=f"-Duser.home={tmp_path}"))

    *printed, _ = output.split("end of block")
    assert len(printed) == len(typed) > 0, output
    for (place, block), text in zip(typed.items(), printed, strict=True):
        # The shell goes on after an error, and shortens an exception's stack.
        assert not re.search(r"\berror:|\.\.\. \d+ elided", text), f"{place}\n{text}"
        assert (block.output or "") in text, f"{place}\n{text}"
