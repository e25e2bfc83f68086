"""Read what run.sh recorded, however early it was cut short."""

from dataclasses import dataclass, field
from pathlib import Path

HEADER = "cuprobe-recording 2 "


@dataclass
class Build:
    """What a real program did, and what cuprobe said of it then."""

    how: str
    name: str
    settings: str
    toolkit: str
    arch_list: str
    call: str
    code: str
    milliseconds: str
    by_list: str
    by_file: str

    @property
    def variables(self) -> dict[str, str]:
        return dict(word.split("=") for word in self.settings.split(",") if word != "-")


@dataclass
class Belief:
    simulator_key: str
    result: str


@dataclass
class View:
    """What cuInit returned under one CUDA_VISIBLE_DEVICES, and who saw which GPUs."""

    code: str
    by_driver: str
    by_cuprobe: str


@dataclass
class Transcript:
    """What one probe printed."""

    lines: list[str] = field(default_factory=list)

    def said(self, *kinds: str) -> list[list[str]]:
        """Return the words of the lines of these kinds."""
        return [words for words in map(str.split, self.lines) if words and words[0] in kinds]


@dataclass
class Gpu:
    probe: Transcript = field(default_factory=Transcript)
    builds: list[Build] = field(default_factory=list)
    beliefs: dict[str, Belief] = field(default_factory=dict)


@dataclass
class Recording:
    source: str | None = None  # "hardware" or "simulated", unless the first line was cut
    is_whole: bool = False
    listing: Transcript = field(default_factory=Transcript)
    gpus: dict[str, Gpu] = field(default_factory=dict)
    views: dict[str, View] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def add(self, line: str) -> None:
        kind, _, rest = line.partition(" ")
        first, _, after_first = rest.partition(" ")
        if kind == "list":
            self.listing.lines.append(rest)
        elif kind == "probe":
            self.gpus.setdefault(first, Gpu()).probe.lines.append(after_first)
        elif kind == "build":
            self.gpus.setdefault(first, Gpu()).builds.append(Build(*after_first.split()))
        elif kind == "belief" and first != "-":
            name, key, result = after_first.split(" ", 2)
            self.gpus.setdefault(first, Gpu()).beliefs[name] = Belief(key, result)
        elif kind == "view":
            *fields, bracketed = rest.split(" ", 3)
            self.views[bracketed[1:-1]] = View(*fields)
        elif kind == "problem":
            self.problems.append(rest)
        elif kind == "end":
            self.is_whole = True


def parse(data: bytes) -> Recording:
    text = data.decode(errors="replace")
    if not HEADER.startswith(text[: len(HEADER)]):
        raise ValueError(f"a recording starts with '{HEADER.strip()}'")
    # What follows the last newline is half a line, and half a code is another code.
    lines = text.split("\n")[:-1]
    recording = Recording(source=lines[0].removeprefix(HEADER) if lines else None)
    for line in lines[1:]:
        recording.add(line)
    return recording


def read(path: Path) -> Recording:
    return parse(path.read_bytes())
