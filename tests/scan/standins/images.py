"""An image in a fatbin, and its word in a description: sm_90a, compute_80:zstd, sm_75:1.8."""

import re
import struct
from typing import NamedTuple

MODULE_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
MODULE_HEADER = struct.Struct("<8sQ")
# kind, 0x101, header size, payload size, packed size, where the assembler's options are,
# minor, major, arch, flags, unpacked size
IMAGE_HEADER = struct.Struct("<HHIQIIHHI8xQ8xQ")

PTX, CUBIN = 1, 2
KINDS = {"compute": PTX, "sm": CUBIN, "lto": 8}
PACKINGS = {"none": 0, "lz4": 0x2000, "zstd": 0x8000}
SUFFIXES = {"": 0, "a": 0x100000, "f": 0x200000}
TARGET = re.compile(r"(sm|compute|lto|kind\d+)_(\d+)([af]?)")


class Image(NamedTuple):
    kind: int
    arch: int
    suffix: str
    version: str  # of the PTX, or of the cubin's format
    packing: str
    text_target: str = ""  # where the PTX itself names another target than its header

    @property
    def target(self) -> str:
        kind = next((name for name, kind in KINDS.items() if kind == self.kind), f"kind{self.kind}")
        return f"{kind}_{self.arch}{self.suffix}"


def _usual_version(kind: int, arch: int, options: dict) -> str:
    major = int(options.get("cuda", "0").split(".")[0])
    if kind == PTX:
        return options.get("ptx", f"{(major or 11) - 4}.0")
    return "1.8" if major >= 13 or arch >= 100 else "1.7"


def parse_image(word: str, options: dict) -> Image:
    """`options` are those of its group, which give what the word leaves out."""
    target, *remarks = word.split(":")
    name, arch, suffix = TARGET.fullmatch(target).groups()
    kind = KINDS.get(name) or int(name.removeprefix("kind"))
    version = _usual_version(kind, int(arch), options)
    image = Image(kind, int(arch), suffix, version, options.get("packing", "none"))
    for remark in remarks:
        field = "packing" if remark in PACKINGS else "text_target" if "_" in remark else "version"
        image = image._replace(**{field: remark})
    return image


def show_image(image: Image, options: dict) -> str:
    usual = parse_image(image.target, options)
    return ":".join([image.target, *(a for a, b in zip(image, usual, strict=True) if a != b)])
