"""Finds the fatbins in a file's sections, and groups those that are alike."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from standins import images
from standins.describe import device_code
from standins.describe.unpack import unpack
from standins.images import Image
from standins.syntax import Node

USUAL_SECTIONS = (".nv_fatbin", ".nv_fatb")
NAMES_KEPT = 3
NAMES_LENGTH = 80


@dataclass
class Group:
    count: int = 0
    size: int = 0
    names: Counter = field(default_factory=Counter)


def _flagged(table: dict, flags: int) -> str:
    return max(table, key=lambda name: table[name] & flags)


def _read_images(body: memoryview):
    """Yield (image, the arguments that unpack it)."""
    at = 0
    while at < len(body):
        header = images.IMAGE_HEADER.unpack_from(body, at)
        kind, _, header_size, size, packed_size, _, minor, major, arch, flags, plain_size = header
        packing, suffix = _flagged(images.PACKINGS, flags), _flagged(images.SUFFIXES, flags)
        image = Image(kind, arch, suffix, f"{major}.{minor}", packing)
        at += header_size
        payload = body[at : at + (size if packing == "none" else packed_size)], packing, plain_size
        if kind == images.PTX:
            named = device_code.PTX_TARGET.search(unpack(*payload)[:4096])
            if named and named[1].decode() != f"sm_{arch}{suffix}":
                image = image._replace(text_target=named[1].decode())
        yield image, payload
        at += size


def _read_modules(section: memoryview):
    """Yield (its size, its images, the code of its oldest cubin or else of its PTX)."""
    end = 0
    for magic in re.finditer(re.escape(images.MODULE_MAGIC), section):
        start = magic.start() + images.MODULE_HEADER.size
        size = int.from_bytes(section[magic.end() : start], "little")
        if magic.start() < end or not 0 < size <= len(section) - start:
            continue
        end = start + size
        found = list(_read_images(section[start:end]))
        image, payload = min(found, key=lambda each: (each[0].kind != images.CUBIN, each[0][:2]))
        read = device_code.read_cubin if image.kind == images.CUBIN else device_code.read_ptx
        yield end - magic.start(), tuple(sorted(each for each, _ in found)), read(unpack(*payload))


def count_names(code: device_code.Code) -> Counter:
    return Counter(device_code.outer_name(symbol) or "kernel" for symbol in code.kernels or [])


def commonest(names: Counter) -> str:
    kept = sorted(names, key=lambda name: (-names[name], len(name), name))[:NAMES_KEPT]
    while len(kept) > 1 and len(",".join(kept)) > NAMES_LENGTH:
        kept.pop()
    return ",".join(kept) or "none"


def _group_node(section: str, members: tuple, cuda: str | None, kernels: str, group: Group) -> Node:
    members = sorted(members, key=lambda image: image.kind != images.CUBIN)
    packing = Counter(image.packing for image in members).most_common(1)[0][0]
    options = {
        "count": group.count,
        "bytes": group.size,
        "cuda": cuda,
        "ptx": next((image.version for image in members if image.kind == images.PTX), None),
        "packing": None if packing == "none" else packing,
        "section": None if section in USUAL_SECTIONS else section,
        "kernels": kernels or commonest(group.names),
    }
    options = {name: str(value) for name, value in options.items() if value}
    return Node("modules", [images.show_image(image, options) for image in members], options)


def describe_groups(sections) -> list[Node]:
    groups = defaultdict(Group)
    for name, contents in sections:
        for size, members, code in _read_modules(contents):
            kernels = "illegible" if code.kernels is None else "" if code.kernels else "none"
            group = groups[name, members, code.cuda, kernels]
            group.count += 1
            group.size += size
            group.names += count_names(code)
    return [_group_node(*key, group) for key, group in groups.items()]
