"""Reading real builds, warm, beside what people use instead."""

import os
import re
import shutil
import subprocess

import sources
from fixtures import tool
from harness import BUILD
from measure import Job, peak_megabytes, row, side_by_side, spell

GPU = "--gpu=9.0"


def cuprobe(*arguments, cache=""):
    """Without a folder for the cache, every run reads the files."""
    return Job([BUILD / "bin/cuprobe", *arguments], {"CUPROBE_CACHE_DIR": str(cache)}, codes=(0, 1))


def again(machine, *arguments):
    """The time of the same check, once its scan is remembered."""
    job = cuprobe(*arguments, cache=machine.folder / "cache")
    job.run()
    return spell(side_by_side(job, turns=30)[0])


def sized(path):
    return f"{path.stat().st_size / 1e6:,.0f} MB"


def bare_hop(library):
    sections = subprocess.check_output(["readelf", "-SW", library], text=True)
    place = re.search(r"\.nv_fatbin +PROGBITS +\w+ (\w+) (\w+)", sections).groups()
    return Job([BUILD / "tests/bare_hop", library, *place], {})


def libraries(machine):
    small = sources.fetch("torch-2_5") / "torchvision/_C.so"
    usual = sources.fetch("torch-2_5") / "torch/lib/libtorch_cuda.so"
    large = sources.fetch("conda-torch") / "lib/libtorch_cuda.so"
    for library in (small, usual, large):
        ours, hop = side_by_side(cuprobe("scan", library), bare_hop(library), turns=100)
        row(f"`scan`, a library of {sized(library)}", ours, "a bare header hop", hop)
        cuobjdump = Job([tool("cuobjdump-13.5", "bin/cuobjdump"), "-lelf", "-lptx", library], {})
        ours, theirs = side_by_side(cuprobe("scan", library), cuobjdump, turns=3)
        row(f"`scan`, a library of {sized(library)}", ours, "`cuobjdump -lelf -lptx`", theirs)


def environments(machine):
    singles = [[name] for name in ("conda-torch-cpu", "torch-2_5", "torch-newest", "conda-torch")]
    for names in [*singles, ["torch-newest", "conda-torch"]]:
        roots = [sources.fetch(name) for name in names]
        gigabytes = int(subprocess.check_output(["du", "-smc", *roots]).split()[-2]) / 1000
        jobs = [cuprobe("check", *roots, GPU), Job([shutil.which("find"), *roots], {})]
        ours, walk = side_by_side(*jobs, turns=30)
        what = f"`check`, {gigabytes:.1f} GB in {' and '.join(names)}"
        row(f"{what} (again: {again(machine, 'check', *roots, GPU)})", ours, "`find` in it", walk)
    for name in ("torch-2_5", "torch-newest"):
        arguments = "check", "torch", "--site", sources.fetch(name), GPU
        job = cuprobe(*arguments)
        [seconds] = side_by_side(job, turns=30)
        what = f"`check torch` in {name} (again: {again(machine, *arguments)})"
        print(f"| {what} | {spell(seconds)}, {peak_megabytes(job):.0f} MB | | | |")


def wheels(machine):
    for name in ("vllm-0_6", "torch-newest-wheel"):
        wheel = sources.fetch(name)
        unzip = Job([shutil.which("unzip"), "-qo", wheel, "-d", machine.folder / name], os.environ)
        job = cuprobe("check", wheel, GPU)
        ours, theirs = side_by_side(job, unzip, turns=3)
        memory = f"in {peak_megabytes(job):.0f} MB (again: {again(machine, 'check', wheel, GPU)})"
        row(f"`check`, a wheel of {sized(wheel)}, {memory}", ours, "`unzip`", theirs)
