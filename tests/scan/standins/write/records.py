"""What installers write about a package. Each function gives {path: text}."""

import csv
import io
import json

from standins.syntax import Node


def _lines(lines) -> str:
    return "".join(f"{line}\n" for line in lines)


def _metadata(node: Node) -> str:
    name, version = node.words
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return _lines(lines + [f"Requires-Dist: {need}" for need in node.values("requires")])


def usual_folder(node: Node) -> str:
    name, version = node.words
    return f"{name.replace('-', '_')}-{version}.{'dist' if node.keyword == 'pip' else 'egg'}-info"


def dist_info(node: Node, paths: list[str]) -> dict[str, str]:
    tags = [f"Tag: {tag}" for tag in node.values("tags") or ["py3-none-any"]]
    texts = {
        "METADATA": _metadata(node),
        "WHEEL": _lines(["Wheel-Version: 1.0", "Root-Is-Purelib: false", *tags]),
        "INSTALLER": _lines(node.values("installer")),
        "top_level.txt": _lines(node.values("imports")),
    }
    if source := node.options.get("editable"):
        origin = {"dir_info": {"editable": True}, "url": f"file://{source}"}
        texts["direct_url.json"] = json.dumps(origin)
    folder = node.options.get("record", usual_folder(node))
    files = {f"{folder}/{name}": text for name, text in texts.items() if text}
    record = io.StringIO()
    rows = ([path, "", ""] for path in [*paths, *files, f"{folder}/RECORD"])
    csv.writer(record, lineterminator="\n").writerows(rows)
    return {**files, f"{folder}/RECORD": record.getvalue()}


def egg_info(node: Node, _paths: list[str]) -> dict[str, str]:
    folder = node.options.get("record", usual_folder(node))
    texts = {"PKG-INFO": _metadata(node), "top_level.txt": _lines(node.values("imports"))}
    return {f"{folder}/{name}": text for name, text in texts.items() if text}


def conda_meta(node: Node, paths: list[str]) -> dict[str, str]:
    name, version = node.words
    build = node.options.get("build", "0")
    record = {"build": build, "depends": node.values("requires"), "files": paths, "name": name}
    record |= {"subdir": node.options.get("subdir", "linux-64"), "version": version}
    return {f"conda-meta/{name}-{version}-{build}.json": json.dumps(record, indent=2)}


WRITERS = {"pip": dist_info, "egg": egg_info, "conda": conda_meta}
