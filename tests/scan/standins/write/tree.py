"""Lays out the folders, packages and wheels of a description."""

import io
import os
import zipfile
from pathlib import Path

from standins.syntax import Node, parse
from standins.write import files, records
from standins.write.sparse import Sparse

# A zip has no holes, so the groups in a large wheel all shrink by one factor, to about this.
WHEEL_BYTES = 16 << 20
PACKAGE_FACTS = {"requires", "tags", "imports", "omitted"}

# For each path its contents, where it leads if it is a link, or None if it is only listed.
Tree = dict[str, Sparse | Path | None]


def _wheel(node: Node) -> Sparse:
    total = sum(int(each.options.get("bytes", 0)) for each in node.walk())
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for path, contents in _tree(node.children, total // WHEEL_BYTES + 1).items():
            if contents is not None:
                wheel.writestr(path, bytes(contents))
    return Sparse(packed.getvalue())


def _entries(node: Node, scale: int) -> Tree:
    path = node.words[0]
    if node.keyword in records.WRITERS:
        owned = _tree([each for each in node.children if each.keyword not in PACKAGE_FACTS], scale)
        texts = records.WRITERS[node.keyword](node, list(owned))
        return owned | {name: Sparse(text.encode()) for name, text in texts.items()}
    if node.keyword == "folder":
        return {f"{path}/{name}": entry for name, entry in _tree(node.children, scale).items()}
    if node.keyword == "wheel":
        return {path: _wheel(node)}
    if node.keyword == "link":
        return {path: Path(node.words[1])}
    return {path: None if node.keyword == "absent" else files.contents(node, scale)}


def _tree(nodes: list[Node], scale: int) -> Tree:
    return {path: entry for node in nodes for path, entry in _entries(node, scale).items()}


def make(folder: Path, *descriptions: str) -> Path:
    """Write what the descriptions hold under `folder`, and return that."""
    nodes = [node for description in descriptions for node in parse(description)]
    folder.mkdir(parents=True, exist_ok=True)
    for name, entry in _tree(nodes, scale=1).items():
        if entry is None:
            continue
        path = Path(os.path.normpath(folder / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(entry, Path):
            path.symlink_to(entry)
        else:
            entry.save(path)
            path.chmod(0o755 if path.parent.name in ("bin", "shims") else 0o644)
    return folder
