"""The text of a description: one node on a line, and its children indented under it."""

import re
import shlex
from dataclasses import dataclass, field

OPTION = re.compile(r"([a-z][a-z-]*)=(?!=)(.*)")
# The rest of such a line is one word, whatever is in it.
VERBATIM = {"|", "requires", "string"}


@dataclass
class Node:
    keyword: str
    words: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)

    def values(self, name: str) -> list[str]:
        """From `name=a,b` on the node's own line, and from `name a b` lines under it."""
        own = self.options[name].split(",") if name in self.options else []
        return own + [word for child in self.named(name) for word in child.words]

    def named(self, keyword: str) -> list["Node"]:
        return [child for child in self.children if child.keyword == keyword]

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


def _parse_line(line: str) -> Node:
    keyword, _, rest = line.partition(" ")
    if keyword in VERBATIM:
        return Node(keyword, [rest])
    node = Node(keyword)
    for word in shlex.split(rest) if '"' in rest else rest.split():
        if option := OPTION.fullmatch(word):
            node.options[option[1]] = option[2]
        else:
            node.words.append(word)
    return node


def parse(text: str) -> list[Node]:
    top = Node("")
    ancestors = [(-1, top)]
    for line in text.splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        indent, node = len(line) - len(line.lstrip()), _parse_line(line.strip())
        while ancestors[-1][0] >= indent:
            ancestors.pop()
        ancestors[-1][1].children.append(node)
        ancestors.append((indent, node))
    return top.children


def show(node: Node, indent: str = "") -> str:
    words = [*node.words, *(f"{name}={value}" for name, value in node.options.items())]
    if node.keyword not in VERBATIM:
        words = [f'"{word}"' if " " in word else word for word in words]
    line = " ".join([indent + node.keyword, *words]) + "\n"
    return line + "".join(show(child, indent + "  ") for child in node.children)
