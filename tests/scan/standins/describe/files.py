"""Describes one file, by its contents and not by its name."""

import re

from standins import images
from standins.describe import containers, device_code, groups
from standins.describe.sources import describe_source
from standins.describe.strings import describe_strings
from standins.syntax import Node
from standins.write.elf import MACHINES

READERS = {
    b"\x7fELF\2\1": containers.read_elf,
    b"!<arch>\n": containers.read_archive,
    b"MZ\x90": containers.read_pe,
    b"MZx": containers.read_pe,
}
HIP_SECTIONS = {".hip_fatbin", ".hip_fat"}
USUAL = {"machine": "x86_64", "type": "library"}
HEAD_BYTES = 4096


def _describe_container(path: str, found: containers.Container) -> Node:
    options = {name: getattr(found, name) for name in USUAL if getattr(found, name) != USUAL[name]}
    lines = [Node(keyword, names) for keyword, names in sorted(found.links.items())]
    if hip := HIP_SECTIONS.intersection(name for name, _ in found.sections):
        lines.append(Node("sections", sorted(hip)))
    # A fatbin is data, and code is most of what the other sections hold.
    data = [(name, part) for name, part in found.sections if not name.startswith(".text")]
    lines += describe_strings(found) + groups.describe_groups(data)
    return Node(found.keyword, [path], options, lines)


def _describe_image(path: str, image: images.Image, code: device_code.Code) -> Node:
    options = {"cuda": code.cuda} if code.cuda else {}
    options["kernels"] = groups.commonest(groups.count_names(code))
    return Node("image", [path, images.show_image(image, options)], options)


def describe_file(path: str, read) -> Node:
    """`read(size)` gives the file's first bytes, and `read()` all of them."""
    head = read(HEAD_BYTES)
    if head.startswith(b"\x7fELF") and head[18] == MACHINES["cuda"]:
        data = read()
        return _describe_image(path, device_code.loose_cubin(data), device_code.read_cubin(data))
    if re.match(rb"(\s*//.*\n)*\s*\.version\s", head):
        data = read()
        return _describe_image(path, device_code.loose_ptx(data), device_code.read_ptx(data))
    if head.startswith(images.MODULE_MAGIC):
        modules = groups.describe_groups([(".nv_fatbin", memoryview(read()))])
        return Node("fatbin", [path], children=modules)
    for magic, reader in READERS.items():
        if head.startswith(magic):
            return _describe_container(path, reader(memoryview(read())))
    return describe_source(path, read) or Node("file", [path])
