"""The contents of each kind of file."""

from collections import defaultdict

from standins import images
from standins.syntax import Node
from standins.write import elf, fatbin, pe
from standins.write.sparse import Sparse

CONTAINERS = {"elf": elf.host_file, "archive": elf.archive, "pe": pe.windows_file}
PTXAS_CHOICE = """\
def get_ptxas(arch):
    if arch >= {}:
        return ptxas_blackwell
    return ptxas
"""


def _groups(node: Node) -> list[Node]:
    """Targets after a file's path are short for a `modules` line."""
    own = [Node("modules", node.words[1:], node.options)] if node.words[1:] else []
    return own + node.named("modules")


def _sections(node: Node, scale: int) -> dict[str, Sparse]:
    code, data = (".nv_fatb", ".rdata") if node.keyword == "pe" else (".nv_fatbin", ".rodata")
    strings = node.values("mentions") + node.values("string")
    strings += [f"Cuda compilation tools, release {v}, V{v}.0" for v in node.values("compiler")]
    sections = defaultdict(Sparse)
    sections[data].add(elf.string_table(strings)[0])
    for name in node.values("sections"):
        sections[name].add(8)
    for group in _groups(node):
        section = sections[group.options.get("section", code)]
        section.align(8)
        section.add(fatbin.modules(group, scale))
    return sections


def contents(node: Node, scale: int) -> Sparse:
    if node.keyword in CONTAINERS:
        return CONTAINERS[node.keyword](node, _sections(node, scale))
    if node.keyword == "fatbin":
        return Sparse(*(fatbin.modules(group, scale) for group in _groups(node)))
    if node.keyword == "image":
        image = images.parse_image(node.words[1], node.options)
        return Sparse(fatbin.payload(image, node, fatbin.kernels_of(node)))
    if node.keyword == "triton-backend":
        first_arch = node.options.get("blackwell-from")
        return Sparse(PTXAS_CHOICE.format(first_arch).encode() if first_arch else b"")
    if node.keyword == "file":
        return Sparse("".join(f"{line}\n" for line in node.values("|")).encode())
    raise ValueError(f"'{node.keyword}' is not a kind of file")
