"""How much of which files cuprobe reads, as strace sees it."""

import collections
import re
from pathlib import Path

import harness

READ = re.compile(r"\b(?:read|readv|pread64|preadv2?)\(\d+<(?P<path>[^>]+)>.* = (?P<size>\d+)$")
MAP = re.compile(r"\bmmap\(\w+, (?P<size>\d+), [^<]*<(?P<path>[^>]+)>")


def tracer(log: Path) -> list:
    calls = "--trace=read,readv,pread64,preadv,preadv2,mmap"
    return [harness.need_program("strace"), "-f", "-y", "-s0", calls, "-o", log]


def bytes_read(log: Path) -> collections.Counter:
    """By path. What is mapped counts as read."""
    sizes = collections.Counter()
    for line in log.read_text().splitlines():
        if call := READ.search(line) or MAP.search(line):
            sizes[Path(call["path"])] += int(call["size"])
    return sizes
