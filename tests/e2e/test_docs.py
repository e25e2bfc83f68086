"""The commands in the manual print what it says they print, and its links lead somewhere."""

import re

import pytest
from harness import SOURCE, T4, finish

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
# Its examples need public packages, and tests/scan runs them.
EXAMPLES = [
    pytest.param(command, output, id=f"{page.name}: {command}")
    for page in PAGES
    if page.name != "builds.md"
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL)
    for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
]


def save_nodes(machine):
    (machine.folder / "nodes").mkdir()
    h100, v100 = {"name": "NVIDIA H100", "cc": "9.0"}, {"name": "Tesla V100", "cc": "7.0"}
    racks = [("h", 40, [h100] * 8, "580.65.06"), ("t", 6, [T4], "580.65.06")]
    for prefix, count, gpus, driver in [*racks, ("v", 2, [v100] * 4, "535.171.04")]:
        machine.simulate(*gpus, driver=driver)
        status = machine.cuprobe("refresh", "--json").out
        for number in range(1, count + 1):
            named = re.sub(r'"host":"[^"]*"', f'"host":"{prefix}{number}"', status)
            saved = re.sub(r'"platform":"\w*"', '"platform":"x86_64"', named)
            (machine.folder / f"nodes/{prefix}{number}.json").write_text(saved)


def run_example(machine, command):
    if "nodes/" in command:
        save_nodes(machine)
    platform = " --platform x86_64" if "torch==" in command or "suggest" in command else ""
    env = {"PATH": f"{machine.root / 'bin'}:{machine.env['PATH']}"}
    return finish(machine.start(["sh", "-c", f"{command}{platform} 2>&1"], env=env)).out


@pytest.mark.parametrize(("command", "output"), EXAMPLES)
def test_example(machine, command, output):
    printed = re.sub(r"\d+ seconds? ago", "5 minutes ago", run_example(machine, command))
    assert printed.strip() == output.strip()


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [path for path, _ in targets if not path.exists()] == []
    assert [anchor for path, anchor in targets if anchor and anchor not in anchors(path)] == []
