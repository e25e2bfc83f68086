"""Facts from a package's Python files. None of their code is kept."""

import ast
import re

from standins.syntax import Node

VERSION_NAMES = {"__version__", "cuda", "hip", "rocm", "xpu"}
BUILD_FACT = re.compile(r"'(cuda_version|cudnn_version|is_cuda_build)'[,:] ('[\w.]*'|True|False)")


def _versions(text: str) -> list[str]:
    lines = []
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            name = ast.unparse(getattr(statement, "target", None) or statement.targets[0])
            if name in VERSION_NAMES and isinstance(statement.value, ast.Constant):
                lines.append(f"{name} = {statement.value.value!r}")
    return lines


def _first_arch_of_second_ptxas(text: str) -> dict:
    """Triton's get_ptxas() tests `arch >= N` or `arch < N`; either way the second starts at N."""
    for function in ast.parse(text).body:
        if isinstance(function, ast.FunctionDef) and function.name == "get_ptxas":
            source = ast.unparse(function)
            if "blackwell" in source:
                return {"blackwell-from": re.search(r"arch (?:>=|<) (\d+)", source)[1]}
    return {}


def describe_source(path: str, read) -> Node | None:
    """None for a file that has no such facts."""
    lines = []
    if path.endswith("triton/backends/nvidia/compiler.py"):
        return Node("triton-backend", [path], _first_arch_of_second_ptxas(read().decode()))
    if re.search(r"(^|site-packages/)\w+/version\.py$", path):
        lines = _versions(read().decode())
    elif path.endswith("platform/build_info.py"):
        facts = {name: ast.literal_eval(v) for name, v in BUILD_FACT.findall(read().decode())}
        lines = [f"build_info = {facts}"]
    return Node("file", [path], children=[Node("|", [line]) for line in lines]) if lines else None
