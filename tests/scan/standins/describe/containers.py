"""Reads the sections and the links of ELF, PE and ar files."""

import struct
from collections import defaultdict
from dataclasses import dataclass, field

from standins.write import elf, pe

NOBITS, PE_DLL = 8, 0x2000


@dataclass
class Container:
    keyword: str
    machine: str = "x86_64"
    type: str = "library"
    links: dict = field(default_factory=lambda: defaultdict(list))  # by keyword: needs, rpath...
    sections: list[tuple[str, memoryview]] = field(default_factory=list)


def _key_of(table: dict, value):
    return next(key for key in table if table[key] == value)


def text_at(data, at: int) -> str:
    return bytes(data[at : at + 8192]).partition(b"\0")[0].decode(errors="replace")


def elf_sections(data: memoryview):
    """Yield (name, type, contents, the contents of the section that it links to)."""
    header = elf.HEADER.unpack_from(data)
    table_at, count, names_index = header[11], header[17], header[18]
    if not table_at:
        return
    first = elf.SECTION.unpack_from(data, table_at)
    # Numbers too large for the header are in the first section.
    count, names_index = count or first[5], first[6] if names_index == 0xFFFF else names_index
    rows = list(elf.SECTION.iter_unpack(data[table_at : table_at + count * elf.SECTION.size]))
    contents = [data[row[4] : row[4] + row[5] * (row[1] != NOBITS)] for row in rows]
    for row, own in zip(rows[1:], contents[1:], strict=True):
        linked = contents[row[6]] if row[6] < count else None
        yield text_at(contents[names_index], row[0]), row[1], own, linked


def read_elf(data: memoryview) -> Container:
    kind, machine = elf.HEADER.unpack_from(data)[6:8]
    found = Container("elf", _key_of(elf.MACHINES, machine), _key_of(elf.TYPES, kind))
    for name, section_type, contents, linked in elf_sections(data):
        found.sections.append((name, contents))
        if section_type == elf.DYNAMIC:
            for tag, value in struct.iter_unpack("<QQ", contents):
                if tag in elf.NAME_TAGS.values() and text_at(linked, value):
                    found.links[_key_of(elf.NAME_TAGS, tag)].append(text_at(linked, value))
    return found


def read_archive(data: memoryview) -> Container:
    found, at = Container("archive"), 8
    while at < len(data):
        size = int(bytes(data[at + 48 : at + 58]))
        if data[at + 60 : at + 64] == b"\x7fELF":
            member = read_elf(data[at + 60 : at + 60 + size])
            found.machine = member.machine
            found.sections += member.sections
        at += 60 + size + size % 2
    return found


def read_pe(data: memoryview) -> Container:
    (start,) = struct.unpack_from("<I", data, 0x3C)
    machine, count, optional_size, flags = struct.unpack_from("<HH12xHH", data, start + 4)
    found = Container("pe", _key_of(pe.MACHINES, machine))
    found.type = "library" if flags & PE_DLL else "program"
    table_at, by_address = start + 24 + optional_size, {}
    for row in struct.iter_unpack("<8s4I16x", data[table_at : table_at + 40 * count]):
        name, size, address, stored, offset = row
        by_address[address] = data[offset : offset + min(size, stored)]
        found.sections.append((text_at(name, 0), by_address[address]))

    def at_address(address):
        base = max(each for each in by_address if each <= address)
        return by_address[base][address - base :]

    (imports,) = struct.unpack_from("<I", data, table_at - 15 * 8)
    while imports and (name := pe.IMPORT.unpack_from(at_address(imports))[3]):
        found.links["needs"].append(text_at(at_address(name), 0))
        imports += pe.IMPORT.size
    return found
