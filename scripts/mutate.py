#!/usr/bin/env python3
"""Break code in one place at a time, in a scratch copy, and list the breaks that pass the tests.

example: scripts/mutate.py core/nvidia/code.c --tests tests/scan/test_rules_groups.py
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
NOT_CODE = re.compile(r"""/\*.*?\*/|^#[^\n]*|'(?:\\.|[^'])'|("(?:\\.|[^"])*")""", re.S | re.M)
SWAPS = {"&&": "||", "||": "&&", "<": "<=", "<=": "<", ">": ">=", ">=": ">", "MIN": "MAX"}
TABLE_ROW = re.compile(r'^ *(?:\{"|\.\w+ = ).*\},$', re.M)
STATEMENT = re.compile(r"^ +(?!return|break)([\w>.\[\]*-]+(?: [|&+]?= |\().*\)?);$", re.M)


def _closing_bracket(code: str, at: int) -> int:
    depth = 1
    while depth:
        depth += {"(": 1, ")": -1}.get(code[at], 0)
        at += 1
    return at - 1


def mutations(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield (start, end, what to put there)."""
    for token in NOT_CODE.finditer(text):
        if token[1] and re.search(r"[A-Za-z]", re.sub(r"%[.*]*\w", "", token[1])):
            yield token.start(), token.end(), '"~' + token[1][1:]
    # Blanked, so that nothing below matches inside a comment or a string.
    code = NOT_CODE.sub(lambda token: re.sub(r'[^"\n]', " ", token[0]), text)

    for test in re.finditer(r"\bif \(", code):
        yield test.end(), _closing_bracket(code, test.end()), "0"
    for operator in re.finditer(r"(?<= )(&&|\|\||[<>]=?)(?=\s)|\bMIN\b", code):
        if "for (" not in code[code.rfind("\n", 0, operator.start()) : operator.start()]:
            yield *operator.span(), SWAPS[operator[0]]
    for number in re.finditer(r"\b([2-9]|[1-9]\d+)\b", code):
        for step in -1, 1:
            yield *number.span(), str(int(number[0]) + step)
    for row in TABLE_ROW.finditer(code):
        for name in re.compile(r"\b[A-Z][A-Z_]+\b(?!\()").finditer(code, *row.span()):
            yield *name.span(), f"!{name[0]}"
    for statement in STATEMENT.finditer(code):
        yield *statement.span(1), "(void)0"


def table_mutations(text: str) -> Iterator[tuple[int, int, str]]:
    """For traits.tsv: spoil each word of a row's packages and of its value."""
    for row in list(re.finditer(r"^([^#\t\n]+)\t.+?\t.+?\t(.+?)\t", text, re.M))[1:]:
        for field in 1, 2:
            for word in re.compile(r"[^ -]\S*").finditer(text, *row.span(field)):
                yield *word.span(), f"~{word[0]}"


def describe(path: str, text: str, start: int, end: int, replacement: str) -> str:
    line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    return f"{path}:{line}:{column}: {' '.join(text[start:end].split())} -> {replacement}"


def succeeds(*command: str | Path, **variables: str) -> bool:
    # `timeout` ends a broken loop, with all that the tests have started.
    limited = ["timeout", "--signal=KILL", "300", *command]
    return not subprocess.run(limited, env=os.environ | variables, capture_output=True).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="from the root of the repository")
    parser.add_argument("--tests", nargs="+", required=True, help="for pytest, quickest first")
    arguments = parser.parse_args()
    outcomes: Counter[str] = Counter()

    with tempfile.TemporaryDirectory() as scratch:
        copy, build = Path(scratch, "source"), Path(scratch, "build")
        tops = [path.name for path in SOURCE.glob("build*")]
        shutil.copytree(SOURCE, copy, ignore=lambda at, _: [*tops, ".git"] * (Path(at) == SOURCE))
        compile_it = ["cmake", "--build", build]
        test_it = [sys.executable, "-m", "pytest", "-xq", *arguments.tests]
        configured = succeeds("cmake", "-S", copy, "-B", build)
        if not (
            configured and succeeds(*compile_it) and succeeds(*test_it, CUPROBE_BUILD=str(build))
        ):
            sys.exit("the tests have to pass before anything is broken")

        for path in arguments.files:
            text = (copy / path).read_text()
            for start, end, replacement in sorted(
                (table_mutations if path.endswith(".tsv") else mutations)(text)
            ):
                (copy / path).write_text(text[:start] + replacement + text[end:])
                if not succeeds(*compile_it):
                    outcomes["do not compile"] += 1
                elif not succeeds(*test_it, CUPROBE_BUILD=str(build)):
                    outcomes["caught"] += 1
                else:
                    outcomes["survive"] += 1
                    print(describe(path, text, start, end, replacement), flush=True)
            (copy / path).write_text(text)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    return bool(outcomes["survive"])


if __name__ == "__main__":
    sys.exit(main())
