"""The few strings in a binary's data that tell what it opens, compiles with, or was built for."""

import re

from standins.describe.device_code import RELEASE
from standins.syntax import Node

DATA_SECTIONS = (".rodata", ".lrodata", ".data", ".ldata", ".rdata")
# Each starts with plain letters, which keeps the search of gigabytes quick.
NAMES = [
    re.compile(pattern)
    for pattern in (
        rb"lib(?:cu(?!rl|ps)|nv|nccl)[\w+-]*\.so(?:\.\d+)*",
        rb"cu(?:Init|blasCreate_v2|(?:dnn|fft|solverDn|sparse)Create)(?=\0)",
        rb"nv(?:rtc(?:CompileProgram|GetPTX|GetCUBIN)(?=\0)|ptx64-nvidia-cuda)",
        rb"ncclCommInitRank(?=\0)",
    )
]
DLL_NAME = re.compile(rb"(?:nv|cu)[\w-]*\.dll")
ARCH_LIST = re.compile(rb"sm_\d+[af]?(?: (?:sm|compute)_\d+[af]?)+(?=\0)")
TARGET = re.compile(rb"sm_\d{2,3}[af]?(?=\0)")


def describe_strings(container) -> list[Node]:
    data = [contents for name, contents in container.sections if name.startswith(DATA_SECTIONS)]

    def search(*patterns):
        hits = (hit for pattern in patterns for part in data for hit in pattern.findall(part))
        return sorted({hit.decode() for hit in hits})

    names = search(*NAMES, *[DLL_NAME] * (container.keyword == "pe"))
    if "nvptx64-nvidia-cuda" in names:
        # The newest target that it names bounds what a built-in compiler can make.
        names += sorted(search(TARGET), key=lambda name: int(name[3:].rstrip("af")))[-1:]
    nodes = [Node("mentions", names), Node("compiler", search(RELEASE))]
    nodes += [Node("string", [text]) for text in search(ARCH_LIST)]
    return [node for node in nodes if node.words]
