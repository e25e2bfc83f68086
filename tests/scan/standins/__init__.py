"""Builds made from descriptions, with no download and no compiler. README.md has the format."""

from pathlib import Path

from standins.write.tree import make

BUILDS = Path(__file__).with_name("builds")

__all__ = ["BUILDS", "make", "make_standin"]


def make_standin(name: str, folder: Path) -> Path:
    """Return the wheel or the environment that stands in for a source of sources.toml."""
    make(folder, (BUILDS / f"{name}.txt").read_text())
    return next(folder.glob("*.whl"), folder)
