"""What one cubin or PTX text says of itself."""

import re
import struct
from typing import NamedTuple

from standins.describe.containers import elf_sections, text_at
from standins.images import CUBIN, PTX, Image
from standins.write import elf
from standins.write.device_code import KERNEL_MARK, OLD_ARCH_SPECIFIC

RELEASE = re.compile(rb"Cuda compilation tools, release (\d+\.\d+)")
PTX_TARGET = re.compile(rb"^\s*\.target\s+(sm_(\d+)([af]?))", re.MULTILINE)
FUNCTION = 2


class Code(NamedTuple):
    kernels: list[str] | None  # None if it cannot be read
    cuda: str | None = None


def outer_name(symbol: str) -> str:
    """marlin::Marlin, without its template arguments and parameters."""
    start = re.match(r"_Z(N?)L?(?=\d)", symbol)
    if not start:
        return symbol
    words, rest = [], symbol[start.end() :]
    while length := re.match(r"L?(\d+)", rest):
        end = length.end() + int(length[1])
        words.append(rest[length.end() : end])
        rest = rest[end:] if start[1] else ""
    return "::".join(word for word in words if not word.startswith(("_GLOBAL__N", "_INTERNAL")))


def read_cubin(data: bytes) -> Code:
    if data[:4] != b"\x7fELF":
        return Code(None)
    header = elf.HEADER.unpack_from(data)
    cuda = f"{header[8] // 10}.{header[8] % 10}" if header[5] < 8 and header[8] >= 80 else None
    kernels = []
    for name, kind, contents, strings in elf_sections(memoryview(data)):
        if name == ".note.nv.tkinfo" and (release := RELEASE.search(contents)):
            cuda = cuda or release[1].decode()
        if kind == elf.SYMTAB:
            for name_at, info, other, section, _, _ in elf.SYMBOL.iter_unpack(contents):
                if info & 0xF == FUNCTION and other & KERNEL_MARK and section:
                    kernels.append(text_at(strings[name_at : name_at + 300], 0))
    return Code(kernels, cuda)


def read_ptx(data: bytes) -> Code:
    if b".target" not in data:
        return Code(None)
    return Code([name.decode() for name in re.findall(rb"\.entry\s+([\w$]+)", data)])


def loose_cubin(data: bytes) -> Image:
    (flags,) = struct.unpack_from("<I", data, 48)
    if data[8] >= 8:
        option = re.search(rb"-arch sm_\d+([af])", data)
        return Image(CUBIN, flags >> 8 & 0xFF, option[1].decode() if option else "", "1.8", "none")
    is_specific = flags & 0xFF >= 90 and flags & OLD_ARCH_SPECIFIC
    return Image(CUBIN, flags & 0xFF, "a" if is_specific else "", "1.7", "none")


def loose_ptx(data: bytes) -> Image:
    version, target = re.search(rb"\.version\s+(\S+)", data)[1], PTX_TARGET.search(data)
    return Image(PTX, int(target[2]), target[3].decode(), version.decode(), "none")
