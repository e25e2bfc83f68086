"""Windows DLLs and programs."""

import struct

from standins.syntax import Node
from standins.write.sparse import Sparse

MACHINES = {"x86_64": 0x8664, "aarch64": 0xAA64, "x86": 0x14C}
ALIGNMENT = 0x1000  # in the file and in memory alike, so that addresses equal offsets
IMPORT = struct.Struct("<5I")
EXECUTABLE, DLL, READABLE_DATA, CONSOLE = 0x22, 0x2000, 0x40000040, 3


def _imports(names: list[str]) -> bytes:
    """For the first section. Each library has an empty list of functions."""
    no_functions = ALIGNMENT + IMPORT.size * (len(names) + 1)
    table, text = b"", bytes(8)
    for name in names:
        table += IMPORT.pack(no_functions, 0, 0, no_functions + len(text), no_functions)
        text += name.encode() + b"\0"
    return table + bytes(IMPORT.size) + text


def _optional_header(is_32_bit: bool, image_size: int, imports_size: int) -> bytes:
    header = bytearray(224 if is_32_bit else 240)
    struct.pack_into("<H", header, 0, 0x10B if is_32_bit else 0x20B)
    struct.pack_into("<II", header, 32, ALIGNMENT, ALIGNMENT)
    struct.pack_into("<IIIH", header, 56, image_size, ALIGNMENT, 0, CONSOLE)
    struct.pack_into("<I8xII", header, len(header) - 16 * 8 - 4, 16, ALIGNMENT, imports_size)
    return bytes(header)


def windows_file(node: Node, contents: dict[str, Sparse]) -> Sparse:
    imports = Sparse(_imports(node.values("needs")))
    sections = {".idata": imports, **contents}
    body, table = Sparse(), b""
    for name, data in sections.items():
        at = ALIGNMENT + body.size
        body.add(data)
        stored = ALIGNMENT + body.align(ALIGNMENT) - at
        table += struct.pack("<8s4I12xI", name.encode(), data.size, at, stored, at, READABLE_DATA)

    machine = node.options.get("machine", "x86_64")
    optional = _optional_header(machine == "x86", ALIGNMENT + body.size, imports.size)
    flags = EXECUTABLE | (0 if node.options.get("type") == "program" else DLL)
    header = b"MZ\x90".ljust(0x3C, b"\0") + struct.pack("<I", 0x40) + b"PE\0\0"
    header += struct.pack("<HH12xHH", MACHINES[machine], len(sections), len(optional), flags)
    return Sparse((header + optional + table).ljust(ALIGNMENT, b"\0"), body)
