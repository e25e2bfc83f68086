"""Real programs, libraries and extension modules, with the dynamic entries that a test asks for."""

import functools
import subprocess
import tempfile
from pathlib import Path

import harness

PRINT_MAPS = """
#include <stdio.h>
int main(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        putchar(c);
}
"""
LIBRARY = ("-shared", "-nostdlib")


def _gcc(*arguments, inputs: dict) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        for name, contents in inputs.items():
            Path(scratch, name).write_bytes(contents)
        command = [harness.need_program("gcc"), "-Wl,--no-as-needed", *inputs, *arguments]
        subprocess.run([*command, "-o", "made"], cwd=scratch, check=True)
        return Path(scratch, "made").read_bytes()


@functools.cache
def _compiled(source: str) -> bytes:
    return _gcc("-c", "-fPIC", inputs={"source.c": source.encode()})


@functools.cache
def _stand_in(soname: str) -> bytes:
    """Linking to it puts exactly this name into DT_NEEDED."""
    return binary("int unused;", *LIBRARY, f"-Wl,-soname,{soname}")


def binary(source: str, *flags, needs=()) -> bytes:
    stand_ins = {f"{i}.so": _stand_in(name) for i, name in enumerate(needs)}
    return _gcc(*flags, inputs={"source.o": _compiled(source), **stand_ins})


def run_path_flags(tag: str, entries: list) -> list:
    switch = {"RPATH": "--disable-new-dtags", "RUNPATH": "--enable-new-dtags"}[tag]
    return [f"-Wl,{switch},-rpath,{':'.join(entries)}"]


def write_program(path: Path, contents: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    path.chmod(0o755)
    return path
