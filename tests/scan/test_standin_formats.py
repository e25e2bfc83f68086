"""The generator's files, as the real tools and the describer read them."""

import subprocess
from collections import Counter

import cuobjdump
import harness
import pytest
from fixtures import tool
from standins import make
from standins.describe.__main__ import describe

TARGETS = "sm_75 sm_90a sm_100 compute_80"
ENVIRONMENT = """\
conda x 1.0 build=h0_0 subdir=linux-64
  requires python >=3.11
  folder lib/python3.11/site-packages
    pip x 1.0 installer=conda
      tags py3-none-any
      requires torch==2.5.1
      elf x/_C.so machine=aarch64
        needs libcudart.so.12 libc.so.6
        runpath $ORIGIN/../lib
        mentions cuInit libcublas.so.12
        string sm_70 sm_80
        modules compute_90:sm_90a count=2 bytes=8000 ptx=8.3 section=.rodata kernels=add
        modules sm_70:lz4 sm_90a sm_100 count=3 bytes=90000 cuda=12.9 packing=zstd kernels=a::b,c
      image x/k.cubin sm_100f cuda=13.0 kernels=fill
      pe x/ptxas.exe type=program
        needs KERNEL32.dll
        compiler 12.4
      file x/version.py
        | cuda = '12.4'
  archive lib/libx.a
    modules sm_80 count=1 bytes=4000 cuda=11.8 section=__nv_relfatbin kernels=scale
  link lib/libx.so libx.so.1
"""


def output_of(*command) -> str:
    harness.need_program(command[0])
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


def test_a_standin_is_described_as_it_was_made(tmp_path):
    assert describe(make(tmp_path, ENVIRONMENT)) == ENVIRONMENT


@pytest.mark.parametrize("packing", ["none", "lz4", "zstd"])
@pytest.mark.parametrize("file", ["elf x.so", "archive x.a", "fatbin x.fatbin", "pe x.dll"])
def test_cuobjdump_lists_the_images(tmp_path, file, packing):
    make(tmp_path, f"{file} {TARGETS} count=3 bytes=500000 cuda=12.9 packing={packing}")
    assert cuobjdump.listed_by_nvidia(tmp_path / file.split()[1]) == Counter(TARGETS.split() * 3)


@pytest.mark.parametrize("packing", ["none", "lz4", "zstd"])
def test_cuobjdump_finds_the_kernels(tmp_path, packing):
    make(tmp_path, f"elf x.so {TARGETS} cuda=12.9 packing={packing} kernels=marlin::Marlin")
    listing = output_of(
        tool("cuobjdump-13.5", "bin/cuobjdump"), "-symbols", "-ptx", tmp_path / "x.so"
    )
    assert listing.count("_ZN6marlin6MarlinEv") == len(TARGETS.split())


def test_readelf_finds_the_links_and_nothing_amiss(tmp_path):
    make(tmp_path, "elf x.so sm_80 needs=liba.so,libb.so soname=x.so.1 rpath=/r runpath=$ORIGIN")
    listing = output_of("readelf", "--all", "--wide", tmp_path / "x.so")
    wanted = "[liba.so]", "[libb.so]", "soname: [x.so.1]", "rpath: [/r]", "runpath: [$ORIGIN]"
    assert [words for words in wanted if words not in listing] == []
