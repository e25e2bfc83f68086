"""Build the programs of programs.txt, and one for each single target."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import toolkits
from portable import PLAIN_LINK, compiler
from tools import HERE, in_parallel, nvcc, rows, run, single_targets

# A shared runtime, which add_program names itself, and no C++ library keep each program near 20 KB.
SMALL = ["--cudadevrt=none", f"-Xcompiler=-fno-exceptions,-fno-threadsafe-statics,{PLAIN_LINK}"]

FORMS = {
    "plain": ["--cudart=none"],
    "relocatable": ["--cudart=shared", "-rdc=true"],  # with "none", nvcc skips the device link
    "zstd": ["--cudart=none", "--compress-mode=size", "-Xfatbin=-compress-all"],
}


@dataclass(frozen=True)
class Program:
    toolkit: str
    form: str
    targets: str

    @property
    def path(self) -> str:
        prefix = "" if self.form == "plain" else f"{self.form}-"
        return f"programs/{self.toolkit}/{prefix}{self.targets}"

    @property
    def arch_list(self) -> str:
        """A list cannot say how images are packed, or that two files differ."""
        return "-" if self.form == "zstd" or "+" in self.targets else self.targets


def gencodes(targets: str) -> list[str]:
    return [
        f"-gencode=arch=compute_{target.split('_')[1]},code={target}"
        for target in targets.split(",")
    ]


def add_program(bundle: Path, program: Program) -> None:
    output = bundle / program.path
    first, _, second = program.targets.partition("+")
    options = [*SMALL, *FORMS[program.form]]
    link = f"-Xlinker=--as-needed,{next(output.parent.glob('libcudart.*'))},-ldl,-rpath,$ORIGIN"
    with tempfile.TemporaryDirectory() as folder:
        inputs = [HERE / "src/program.cu"]
        if second:
            inputs.append(Path(folder, "second.o"))
            source = HERE / "src/second.cu"
            nvcc(program.toolkit, *options, *gencodes(second), "-c", source, "-o", inputs[-1])
        linked = Path(folder, "program")  # the device link cannot take a comma in this name
        nvcc(program.toolkit, *options, *gencodes(first), link, *inputs, "-o", linked)
        shutil.move(linked, output)


def add_runtime(bundle: Path, toolkit: str) -> None:
    folder = bundle / "programs" / toolkit
    folder.mkdir(parents=True)
    shutil.copy(toolkits.find(f"nvcc-{toolkit}", f"libcudart.so.{toolkit[:2]}"), folder)
    if toolkit == "13.4":  # its runtime needs these
        for name in ("libstdc++.so.6", "libgcc_s.so.1"):
            run(compiler("strip"), toolkits.fetch("old-glibc") / "lib" / name, "-o", folder / name)


def add_programs(bundle: Path) -> list[str]:
    """Return their lines for the bundle's index."""
    grouped = [(group, Program(*row)) for group, *row in rows(HERE / "programs.txt")]
    grouped += [("single", Program(toolkit, "plain", name)) for toolkit, name in single_targets()]
    programs = {program for _, program in grouped}
    for toolkit in {program.toolkit for program in programs}:
        add_runtime(bundle, toolkit)
    in_parallel(lambda program: add_program(bundle, program), programs)
    return [f"{group} {each.path} {each.toolkit} {each.arch_list}" for group, each in grouped]
