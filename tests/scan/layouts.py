"""Random chains of libraries that end in a kernel library, of which several copies lie around."""

import os
import random
from pathlib import Path

import linking
from copies import EXTENSION_SOURCE, TARGETS, kernel_library
from fixtures import install, write

KERNELS = "libk.so.1"
# `door` is a link to store/b, so `door/../a` is store/a and not the `a` that it seems to be.
REAL_FOLDERS = ["a", "b", "work", "store/a", "store/b"]
FOLDERS = [*REAL_FOLDERS, "door"]
LEVELS = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]


def for_another_machine(elf: bytes, how: str) -> bytes:
    offset, value = {"aarch64": (18, 183), "32-bit": (4, 1)}[how]
    return elf[:offset] + bytes([value]) + elf[offset + 1 :]


class Layout:
    """`search_rate` is how often a binary gets a run path, and the process a library path."""

    def __init__(self, root: Path, seed: str, search_rate=0.7):
        self.root, self.cwd = root, root / "work"
        self.random, self.search_rate = random.Random(seed), search_rate
        self.lines = [f"seed {seed}, in {root}, run from work; door -> store/b"]
        self.unused_targets = self.random.sample(TARGETS, len(TARGETS))
        self.target_of = {}
        self.env = {}
        self.has_shortcut = False  # a way to the kernels other than through the whole chain
        for folder in REAL_FOLDERS:
            (root / folder).mkdir(parents=True)
        (root / "door").symlink_to("store/b")

    def __str__(self):
        return "\n".join([*self.lines, f"variables: {self.env}"])

    def chance(self, rate: float) -> bool:
        return self.random.random() < rate

    def add_program(self) -> Path:
        real = self.root / self.random.choice(["bin/app", "store/bin/app"])
        linking.write_program(real, self._head(real, linking.PRINT_MAPS))
        if real.parent.parent == self.root:
            return real
        (self.root / "bin").mkdir()
        return self._link(self.root / "bin/app", real)

    def add_extension(self, site: Path):
        """The package `ext`. No library is in its environment, so only the loader finds any."""
        module = self._head(site / "ext/_C.abi3.so", EXTENSION_SOURCE, *linking.LIBRARY)
        install(site, "ext", "1.0", {"ext/__init__.py": "", "ext/_C.abi3.so": module})

    def add_copy(self, path: Path, may_be_link=True):
        target = self.unused_targets.pop()
        self._put(path, kernel_library(target, soname=KERNELS), target, may_be_link)
        self.target_of[str(path.resolve())] = target

    def _head(self, path: Path, source: str, *flags) -> bytes:
        """The first binary of the chain, once all that it may load is in place."""
        self._scatter_copies()
        self._set_variables(path.parent)
        chain = [f"libmid{i}.so" for i in range(self.random.choice([0, 1, 1, 2, 2]))]
        folders, run_path = self._run_path(path.parent)
        needs = [self._add_chain(chain, path.parent, folders)]
        if chain and self.chance(0.15):
            needs.append(KERNELS)
        elif chain and folders and self.chance(0.2):
            # Its soname answers the later request for the kernel library.
            self.add_copy(self.root / folders[0] / "libalias.so")
            needs.append("libalias.so")
        self.has_shortcut = len(needs) > 1 or "LD_PRELOAD" in self.env
        self.random.shuffle(needs)
        self.lines.append(f"{path.relative_to(self.root)}: needs {needs} {run_path}")
        return linking.binary(source, *flags, *run_path, needs=needs)

    def _add_chain(self, chain: list, origin: Path, searched: list) -> str:
        """Returns the DT_NEEDED of the binary in `origin`, whose search is likely to succeed."""
        folder = self.random.choice(searched if searched and self.chance(0.9) else FOLDERS)
        name = chain[0] if chain else KERNELS
        has_slash = self.chance(0.1 if searched or not chain else 0.8)
        if chain:
            self._add_intermediate(self.root / folder / name, chain[1:], searched)
        return f"{self._spell(folder, origin)}/{name}" if has_slash else name

    def _add_intermediate(self, path: Path, rest: list, inherited: list):
        folders, flags = self._run_path(path.parent)
        needs = [self._add_chain(rest, path.parent, folders or inherited)]
        flags += ["-Wl,-z,nodefaultlib"] if self.chance(0.3) else []
        soname = f"-Wl,-soname,{path.name}"
        made = linking.binary("int unused;", *linking.LIBRARY, soname, *flags, needs=needs)
        self._put(path, made, f"needs {needs} {flags}")

    def _scatter_copies(self):
        folders = self.random.sample(REAL_FOLDERS, len(REAL_FOLDERS))
        for folder in folders[:4]:
            path = self.root / folder / KERNELS
            if self.chance(0.15):
                how = self.random.choice(["aarch64", "32-bit"])
                target = self.unused_targets.pop()
                foreign = for_another_machine(kernel_library(target, soname=KERNELS), how)
                self._put(path, foreign, f"{target}, {how}")
            else:
                self.add_copy(path)
        if self.chance(0.25):
            capabilities = self.root / self.random.choice(folders) / "glibc-hwcaps"
            for level in self.random.sample(LEVELS, self.random.randint(1, 2)):
                self.add_copy(capabilities / level / KERNELS)

    def _set_variables(self, origin: Path):
        if self.chance(self.search_rate * 0.7):
            entries = [self._spell(folder, origin) for folder in self._some_folders()]
            if self.chance(0.3):
                entries.insert(self.random.randint(0, len(entries)), "")
            self.env["LD_LIBRARY_PATH"] = self.random.choice("::;").join(entries)
        if self.chance(0.1):
            path = self.random.choice(list(self.target_of) or [KERNELS])
            spellings = [path, os.path.relpath(path, self.cwd), KERNELS]
            self.env["LD_PRELOAD"] = self.random.choice(spellings)

    def _run_path(self, origin: Path) -> tuple:
        if not self.chance(self.search_rate):
            return [], []
        folders = self._some_folders()
        entries = [self._spell(folder, origin) for folder in folders]
        return folders, linking.run_path_flags(self.random.choice(["RPATH", "RUNPATH"]), entries)

    def _some_folders(self) -> list:
        return self.random.sample(FOLDERS, self.random.randint(1, 3))

    def _spell(self, folder: str, origin: Path) -> str:
        path = self.root / folder
        from_origin = os.path.relpath(path, origin)
        spellings = [str(path), f"{path}/", os.path.relpath(path, self.cwd)]
        spellings += [f"$ORIGIN/{from_origin}", f"${{ORIGIN}}/{from_origin}"] * 2
        return self.random.choice(spellings)

    def _put(self, path: Path, contents: bytes, description: str, may_be_link=True):
        real = path
        if may_be_link and self.chance(0.25):
            real = self.root / self.random.choice(REAL_FOLDERS) / f"real-{len(self.lines)}"
            path.parent.mkdir(parents=True, exist_ok=True)
            self._link(path, real)
        write(real.parent, {real.name: contents})
        self.lines.append(f"{real.relative_to(self.root)}: {description}")

    def _link(self, path: Path, real: Path) -> Path:
        path.symlink_to(os.path.relpath(real, path.parent.resolve()))
        self.lines.append(f"{path.relative_to(self.root)} -> {real.relative_to(self.root)}")
        return path
