"""Build the images of images.txt, and a bare cubin for each GPU."""

import re
import shutil
import tempfile
from pathlib import Path

from tools import HERE, cuda_tool, in_parallel, nvcc, rows, run, single_targets

FUTURE_PTX = "99.0"
FUTURE_PACKER = "12.9"  # older ones cannot read a version with two digits


def parts_of(words: list[str]) -> list[tuple[str, str]]:
    pairs = (word.split(":") for word in words)
    return [(toolkit, target) for toolkit, targets in pairs for target in targets.split(",")]


def compile_part(folder: Path, toolkit: str, target: str) -> None:
    output = folder / f"{toolkit}-{target}"
    kind = "-cubin" if target.startswith("sm_") else "-ptx"
    real_toolkit = "12.0" if toolkit == "future" else toolkit
    nvcc(real_toolkit, kind, f"-arch={target}", HERE / "src/invert.cu", "-o", output)
    if toolkit == "future":
        output.write_text(re.sub(r"\.version \S+", f".version {FUTURE_PTX}", output.read_text()))


def pack(folder: Path, parts: list[tuple[str, str]], output: Path) -> None:
    if output.suffix != ".fatbin":
        [(toolkit, target)] = parts
        shutil.copy(folder / f"{toolkit}-{target}", output)
        return
    options = []
    for toolkit, target in parts:
        prefix, arch = target.split("_")
        kind = "elf" if prefix == "sm" else "ptx"
        options.append(f"--image3=kind={kind},sm={arch},file={folder}/{toolkit}-{target}")
    # The oldest packer that knows every part, so that old drivers can read the container.
    packer = max(toolkit.replace("future", FUTURE_PACKER) for toolkit, _ in parts)
    run(cuda_tool(packer, "fatbinary"), "-64", "--compress=false", f"--create={output}", *options)


def add_images(bundle: Path) -> list[str]:
    """Return their lines for the bundle's index."""
    table = rows(HERE / "images.txt")
    images = {name: parts_of(words) for _, name, *words in table}
    for toolkit, target in single_targets():
        if re.fullmatch(r"sm_\d+", target):
            images[f"{target}.cubin"] = [(toolkit, target)]

    (bundle / "images").mkdir()
    with tempfile.TemporaryDirectory() as folder:
        every_part = {part for parts in images.values() for part in parts}
        in_parallel(lambda part: compile_part(Path(folder), *part), every_part)
        for name, parts in images.items():
            pack(Path(folder), parts, bundle / "images" / name)
    return [f"{group} images/{name} - -" for group, name, *_ in table if group != "-"]
