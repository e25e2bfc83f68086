"""What the builders of the bundle share."""

import csv
import os
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

import toolkits
from portable import compiler

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

# Each target is built by the oldest nvcc at hand that knows it. None of them knows Kepler.
NVCC_FOR = {"11.8": "12.0", "12.8": "12.9"}
NO_NVCC = ("35", "37")

Item = TypeVar("Item")


def run(*command: object, **variables: str) -> None:
    words = [str(word) for word in command]
    subprocess.run(words, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)


def in_parallel(work: Callable[[Item], None], items: Iterable[Item]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(work, items))


@cache
def cuda_tool(toolkit: str, name: str) -> Path:
    return toolkits.find(f"nvcc-{toolkit}", f"bin/{name}")


def nvcc(toolkit: str, *arguments: object) -> None:
    host = f"-ccbin={compiler('g++')}"
    run(cuda_tool(toolkit, "nvcc"), host, "-Wno-deprecated-gpu-targets", *arguments)


def rows(table: Path) -> list[list[str]]:
    lines = table.read_text().splitlines()
    return [line.split() for line in lines if line.strip() and not line.startswith("#")]


def single_targets() -> list[tuple[str, str]]:
    """Every target that the probe tries, after the nvcc that builds it."""
    with open(ROOT / "probe/kernels/manifest.tsv") as manifest:
        return [
            (NVCC_FOR.get(row["toolkit"], row["toolkit"]), row["target"])
            for row in csv.DictReader(manifest, delimiter="\t")
            if not row["target"].endswith(NO_NVCC)
        ]
