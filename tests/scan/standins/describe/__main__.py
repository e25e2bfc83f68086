"""Rewrite the descriptions of the sources that are named, or of all."""

import os
import sys
import zipfile
from pathlib import Path

import sources

from standins import BUILDS
from standins.describe.packages import Describer
from standins.syntax import Node, show


class Folder:
    def __init__(self, root: Path):
        self.root = root
        files = (path for path in root.rglob("*") if path.is_symlink() or path.is_file())
        self.paths = [str(path.relative_to(root)) for path in files]

    def read(self, path: str, size: int = -1) -> bytes:
        with open(self.root / path, "rb") as file:
            return file.read(size)

    def link(self, path: str) -> str | None:
        return os.readlink(self.root / path) if (self.root / path).is_symlink() else None


class Wheel:
    def __init__(self, path: Path):
        self.archive = zipfile.ZipFile(path)
        self.paths = [name for name in self.archive.namelist() if not name.endswith("/")]

    def read(self, path: str, size: int = -1) -> bytes:
        with self.archive.open(path) as file:
            return file.read(size)

    def link(self, _path: str) -> None:
        return None


def describe(place: Path) -> str:
    if place.is_file():
        return show(Node("wheel", [place.name], children=Describer(Wheel(place)).everything()))
    text = "".join(map(show, Describer(Folder(place)).everything()))
    # conda writes the environment's own path into some files.
    return text.replace(str(place), "/prefix")


if __name__ == "__main__":
    for name in sys.argv[1:] or sources.SOURCES:
        (BUILDS / f"{name}.txt").write_text(describe(sources.fetch(name)))
        print(name, flush=True)
