"""Real Python environments from the real tools, with competing copies of the package `kern`."""

import functools
import os
import random
import shutil
import subprocess
import zipfile
from pathlib import Path

import harness
import linking
from copies import EXTENSION_SOURCE, TARGETS
from fixtures import old_module, write

MODULE = "kern/_C.abi3.so"
WHEEL_FIELDS = "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n"
PRINT_SITE = "import sysconfig; print(sysconfig.get_path('platlib'))"


@functools.cache
def extension(target: str) -> bytes:
    return linking.binary(EXTENSION_SOURCE, *linking.LIBRARY, old_module(target))


def metadata(version: str) -> str:
    return f"Metadata-Version: 2.1\nName: kern\nVersion: {version}\n"


def write_zip(path: Path, files: dict) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return path


def debian_python() -> Path:
    return Path(harness.need_program("/usr/bin/python3"))


def _link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


class Setup:
    """One user's files and variables. `prefix` is the environment that is asked about."""

    def __init__(self, root: Path, seed: str):
        self.root, self.prefix, self.cwd = root, root / "env", root / "empty"
        self.cwd.mkdir()
        self.random = random.Random(seed)
        self.unused_targets = self.random.sample(TARGETS, len(TARGETS))
        self.env = {"HOME": str(root / "home"), "PYTHONDONTWRITEBYTECODE": "1"}
        self.lines = [f"seed {seed}, in {root}"]

    def __str__(self):
        return "\n".join([*self.lines, f"variables: {self.env}"])

    def chance(self, rate: float) -> bool:
        return self.random.random() < rate

    @property
    def python(self) -> Path:
        return self.prefix / "bin/python"

    def run(self, *command, cwd=None, **variables) -> harness.Reply:
        options = {"env": self.env | variables, "cwd": cwd or self.cwd, "timeout": 120}
        return harness.Reply(subprocess.run(command, capture_output=True, text=True, **options))

    def tool(self, *command, **options) -> str:
        self.lines.append(" ".join(map(str, command)))
        finished = self.run(*command, **options)
        assert finished.code == 0, finished
        return finished.out

    def ask(self, code: str, python=None) -> str:
        finished = self.run(python or self.python, "-c", code)
        assert finished.code == 0, finished
        return finished.out.strip()

    def site(self, python=None) -> Path:
        site = Path(self.ask(PRINT_SITE, python))
        assert site.is_relative_to(self.root), "only a Python of the test's own may be changed"
        return site

    def user_site(self) -> Path:
        return Path(self.ask("import site; print(site.getusersitepackages())"))

    def imported(self) -> str | None:
        """The target of the copy that the interpreter really imports."""
        finished = self.run(self.python, "-c", "import kern._C; print(kern._C.__file__)")
        if finished.code != 0:
            assert "No module named 'kern'" in finished.err, f"{self}\n{finished}"
            return None
        self.lines.append(f"imports {finished.out.strip()}")
        contents = (self.cwd / finished.out.strip()).read_bytes()
        return next(target for target in TARGETS if extension(target) == contents)

    def conda_python(self, name="base") -> Path:
        """A copy of micromamba's environment, to which files may be added."""
        original = harness.need_download("python-3.8")
        shutil.copytree(original, self.root / name, symlinks=True, copy_function=_link_or_copy)
        return self.root / name / "bin/python"

    def venv(self, python: Path, *options):
        self.tool(python, "-m", "venv", "--without-pip", *options, self.prefix)

    def virtualenv(self, python: Path, *options):
        command = [python, "-m", "virtualenv", "--no-seed", *options, self.prefix]
        self.tool(*command, PYTHONPATH=harness.need_download("virtualenv"))

    def uv_command(self, *arguments) -> list:
        return [harness.need_download("uv") / "bin/uv", "--offline", "--no-config", *arguments]

    def uv_venv(self, python: Path, *options):
        self.tool(*self.uv_command("venv", "--python", python, *options, self.prefix))

    def uv_install(self, *arguments):
        self.tool(*self.uv_command("pip", "install", "--python", self.python, *arguments))

    def with_pip(self, *arguments, **options):
        """Runs the environment's Python, which can import pip and setuptools just this once."""
        self.tool(self.python, *arguments, PYTHONPATH=harness.need_download("pip"), **options)

    def pip_install(self, *arguments):
        offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
        self.with_pip("-m", "pip", "install", *offline, *arguments)

    def package(self, place, modules=(MODULE,)) -> dict:
        """The files of a new copy. `place` is for the story."""
        targets = {module: self.unused_targets.pop() for module in modules}
        self.lines.append(f"{place}: {targets}")
        return {"kern/__init__.py": ""} | {name: extension(t) for name, t in targets.items()}

    def distribution(self, place, version: str, modules=(MODULE,)) -> dict:
        info = f"kern-{version}.dist-info"
        files = self.package(place, modules)
        files |= {f"{info}/METADATA": metadata(version), f"{info}/WHEEL": WHEEL_FIELDS}
        listing = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
        return files | {f"{info}/RECORD": listing}

    def wheel(self, version: str, modules=(MODULE,)) -> Path:
        path = self.root / f"wheels/kern-{version}-py3-none-any.whl"
        return write_zip(path, self.distribution(path.name, version, modules))

    def unpack(self, folder: Path, modules=(MODULE,)) -> Path:
        """What an installer leaves, without the second that pip takes."""
        version = f"{self.random.randint(1, 20)}.0"
        return write(folder, self.distribution(folder, version, modules))

    def add_pth(self, folder: Path, name: str, *lines):
        write(folder, {name: "".join(f"{line}\n" for line in lines)})
        self.lines.append(f"{folder / name}: {list(map(str, lines))}")
