#!/usr/bin/env python3
"""Build the hardware check: a folder that runs on any x86-64 Linux with glibc 2.28 and a driver.

usage: bundle.py [FOLDER]       (default: dist; the bundle is FOLDER/hardware-check)
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "packaging"))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "probe/kernels"))

import portable
import toolkits
from images import add_images
from portable import PLAIN_LINK, compiler
from programs import add_programs
from tools import HERE, ROOT, run


def add_cuprobe(bundle: Path) -> None:
    with tempfile.TemporaryDirectory() as build, portable.environment() as variables:
        options = ["-DCUPROBE_TESTS=OFF", "-DCMAKE_BUILD_TYPE=Release"]
        run("cmake", f"-S{ROOT}", f"-B{build}", *options, **variables)
        run("cmake", "--build", build, "--target", "programs", "--parallel", os.cpu_count())
        run("cmake", "--install", build, "--component", "programs", "--strip", "--prefix", bundle)


def add_helpers(bundle: Path) -> None:
    def build(name: str, *arguments: object) -> None:
        run(compiler("gcc"), PLAIN_LINK, "-O2", "-s", *arguments, "-ldl", "-o", bundle / name)

    for source in HERE.glob("src/*.c"):
        build(f"bin/{source.stem.replace('_', '-')}", source)

    headers = toolkits.find("nvcc-12.0", "include/cuda.h").parent
    no_library = ["-fno-exceptions", "-fno-threadsafe-statics"]
    experiment = [f"-I{headers}", *no_library, "-xc++", HERE / "src/experiment.cu"]
    build("bin/experiment", *experiment)
    asan = ["-fsanitize=address", "-static-libasan", "-static-libgcc"]
    build("bin/experiment-asan", *asan, *experiment)


def add_scripts(bundle: Path) -> None:
    for name in ("run.sh", "reasons.txt"):
        shutil.copy(HERE / name, bundle)
    for name in ("cases", "lib"):
        shutil.copytree(HERE / name, bundle / name, dirs_exist_ok=True)


def compiled_builds() -> Path:
    """The programs, the images and their index. They take minutes, so they are kept for reuse."""
    recipes = ["tools.py", "programs.*", "images.*", "src/*.cu", "src/*.h"]
    inputs = sorted(path for pattern in recipes for path in HERE.glob(pattern))
    inputs += [ROOT / "probe/kernels/manifest.tsv", Path(toolkits.__file__)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    kept = toolkits.fetch("old-glibc").with_name("hardware-builds") / digest[:16]
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            draft = Path(folder, "draft")
            index = add_programs(draft) + add_images(draft)
            (draft / "builds.txt").write_text("".join(f"{line}\n" for line in index))
            if not kept.exists():  # another checkout may have been quicker
                draft.rename(kept)
    return kept


def make_bundle(folder: Path) -> Path:
    bundle = folder.resolve() / "hardware-check"
    shutil.rmtree(bundle, ignore_errors=True)
    shutil.copytree(compiled_builds(), bundle)
    add_cuprobe(bundle)
    add_helpers(bundle)
    add_scripts(bundle)
    return bundle


if __name__ == "__main__":
    if len(sys.argv) > 2 or sys.argv[-1].startswith("-"):
        sys.exit(__doc__)
    try:
        made = make_bundle(Path(sys.argv[1]) if len(sys.argv) == 2 else ROOT / "dist")
    except (toolkits.Unavailable, subprocess.CalledProcessError) as error:
        sys.exit(f"bundle.py: {error}")
    print(f"Copy {made} to a GPU machine, and start run.sh in it.")
