"""Cubins and PTX whose kernels have names, but no instructions."""

import struct

from standins.images import Image
from standins.write import elf

KERNEL_MARK, GLOBAL_FUNCTION, EXECUTABLE = 0x10, 0x12, 6
OLD_ARCH_SPECIFIC = 0x800


def _mangled(name: str) -> str:
    words = name.split("::")
    joined = "".join(f"{len(word)}{word}" for word in words)
    return f"_ZN{joined}Ev" if len(words) > 1 else f"_Z{joined}v"


def _toolkit_note(image: Image, cuda: str | None) -> elf.Section:
    release = f"Cuda compilation tools, release {cuda}, V{cuda}.0" if cuda else "unknown"
    texts = ["ptxas", release, "standin", f"-arch {image.target} "]
    table, offsets = elf.string_table(texts)
    body = struct.pack("<6I", 2, 0, *(offsets[text] for text in texts)) + table
    body += bytes(-len(body) % 4)
    note = struct.pack("<III12s", 12, len(body), 2000, b"NVIDIA Corp") + body
    return elf.Section(".note.nv.tkinfo", note, elf.NOTE, flags=0)


def cubin(image: Image, cuda: str | None, kernels: list[str]) -> bytes:
    names = [_mangled(kernel) for kernel in kernels]
    strings, offsets = elf.string_table(names)
    symbols = bytes(elf.SYMBOL.size)
    for section, name in enumerate(names, start=4):
        symbols += elf.SYMBOL.pack(offsets[name], GLOBAL_FUNCTION, KERNEL_MARK, section, 0, 16)
    sections = [
        elf.Section(".strtab", strings, elf.STRTAB, flags=0),
        elf.Section(".symtab", symbols, elf.SYMTAB, 0, link=2, info=1, entry_size=elf.SYMBOL.size),
        *(elf.Section(f".text.{name}", bytes(16), flags=EXECUTABLE) for name in names),
    ]
    kind = elf.TYPES["program"], elf.MACHINES["cuda"]
    if image.version == "1.8":
        identity = elf.Identity(*kind, 0x41, 8, flags=0x6000004 | image.arch << 8)
        sections.append(_toolkit_note(image, cuda))
    else:
        flags = 0x500 | image.arch << 16 | image.arch | OLD_ARCH_SPECIFIC * (image.suffix == "a")
        identity = elf.Identity(*kind, 0x33, 7, int((cuda or "1").replace(".", "")), flags)
    return bytes(elf.frame(identity, [elf.names_section(sections), *sections]))


def ptx(image: Image, kernels: list[str]) -> bytes:
    target = image.text_target or f"sm_{image.arch}{image.suffix}"
    text = f".version {image.version}\n.target {target}\n.address_size 64\n.global .u32 data;\n"
    text += "".join(f".visible .entry {_mangled(name)}()\n{{\nret;\n}}\n" for name in kernels)
    return text.encode()
