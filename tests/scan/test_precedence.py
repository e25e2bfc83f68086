"""Which image of a fatbin the driver runs, as measured on a real GPU.

The 41 outcomes are those of https://github.com/bechirBOUALI/cuda-fatbin-precedence, whose author
measured them on an RTX 2000 Ada (8.9) under driver 597.06. The fatbins are ours, made to match.
Where its two kernels have the same target, cuprobe is only asked for that target.
"""

import struct
from functools import cache

import pytest
from fixtures import PROBE_IMAGES, fatbin_module

GPU = {"cc": "8.9"}
REFUSED = None
DAMAGED = "unreadable"


@cache
def image(target):
    return (PROBE_IMAGES / f"{target}.fatbin").read_bytes()[16:]


def field(entry, offset, layout):
    return struct.unpack_from(layout, entry, offset)[0]


def changed(entry, offset, layout, value):
    entry = bytearray(entry)
    struct.pack_into(layout, entry, offset, value)
    return bytes(entry)


def labelled(arch, target):
    return changed(image(target), 28, "<I", arch)


def flagged(bit):
    return changed(SM_89, 40, "<Q", field(SM_89, 40, "<Q") | 1 << bit)


def with_payload_size(entry, size):
    return changed(entry, 8, "<Q", size)


def swallowing(entry, more):
    return with_payload_size(entry, field(entry, 8, "<Q") + len(more)) + more


def fatbin(*entries, size=None):
    whole = fatbin_module(b"".join(image(e) if isinstance(e, str) else e for e in entries))
    return whole if size is None else changed(whole, 8, "<Q", size)


SM_89, PTX_89 = image("sm_89"), image("compute_89")
ONE, BARE_CUBIN = len(SM_89), SM_89[field(SM_89, 4, "<I") :]

# The row of the published matrix, the fatbin, and the target that ran.
MEASURED = [
    (1, fatbin("sm_89"), "sm_89"),
    (2, fatbin("sm_89", "sm_89"), "sm_89"),
    (3, fatbin("sm_89", "sm_89"), "sm_89"),
    (4, fatbin("compute_89", "compute_89"), "compute_89"),
    (5, fatbin("compute_89", "compute_89"), "compute_89"),
    (6, fatbin("sm_89", "sm_86"), "sm_89"),
    (7, fatbin("sm_86", "sm_89"), "sm_89"),
    (8, fatbin("sm_80", "sm_86"), "sm_86"),
    (9, fatbin("sm_86", "sm_80"), "sm_86"),
    (10, fatbin("sm_75", "sm_80", "sm_86"), "sm_86"),
    (11, fatbin("sm_86", "sm_80", "sm_75"), "sm_86"),
    (12, fatbin("sm_75"), REFUSED),
    (13, fatbin("sm_75", "compute_75"), "compute_75"),
    (14, fatbin("compute_75", "sm_75"), "compute_75"),
    (15, fatbin("compute_89", "sm_89"), "sm_89"),
    (16, fatbin("sm_89", "compute_89"), "sm_89"),
    (17, fatbin("sm_86", "compute_89"), "sm_86"),
    (18, fatbin("compute_89", "sm_86"), "sm_86"),
    (19, fatbin(labelled(89, "sm_86")), "sm_89"),
    (20, fatbin(labelled(86, "sm_89")), "sm_86"),
    (21, fatbin(labelled(89, "sm_75")), REFUSED),
    (22, fatbin(labelled(75, "sm_89")), REFUSED),
    (23, fatbin(labelled(89, "sm_75"), "sm_89"), REFUSED),
    (24, fatbin(flagged(20)), REFUSED),
    (25, fatbin(flagged(21)), REFUSED),
    (26, fatbin(flagged(24)), "sm_89"),
    (27, fatbin(flagged(24), "sm_89"), "sm_89"),
    (28, fatbin("sm_89", flagged(24)), "sm_89"),
    (32, fatbin(swallowing(SM_89, BARE_CUBIN)), "sm_89"),
    (33, fatbin(swallowing(SM_89, SM_89)), "sm_89"),
    (34, fatbin(swallowing(flagged(24), SM_89)), "sm_89"),
    (41, fatbin("compute_89", "sm_89"), "compute_89"),
]
FORCED_JIT_ROW = 41

# These lie about their own sizes. The driver runs all but row 39, by reading outside what they
# declare. No compiler writes them and a damaged download looks the same, so we claim nothing.
MISSIZED = [
    (29, fatbin(with_payload_size(PTX_89, 200))),
    (30, fatbin(with_payload_size(PTX_89, 200))),
    (31, fatbin(with_payload_size(PTX_89, 0))),
    (35, fatbin(flagged(24), "sm_89", size=ONE)),
    (36, fatbin(flagged(24), "sm_89", size=ONE + 1)),
    (37, fatbin(flagged(24), "sm_89", size=ONE)),
    (38, fatbin(flagged(24), "sm_89", size=ONE + 1)),
    (39, fatbin(flagged(24), "sm_89", size=1 << 31 | 2 * ONE)),
    (40, fatbin(flagged(24), "sm_89", size=1 << 32 | ONE)),
]


def cases(rows):
    return [pytest.param(*row, id=f"row {row[0]}") for row in rows]


@pytest.fixture
def judge(machine):
    def judge(row, contents, *options):
        (machine.folder / "k.fatbin").write_bytes(contents)
        env = {"CUDA_FORCE_PTX_JIT": "1" if row == FORCED_JIT_ROW else None}
        return machine.check("k.fatbin", *options, env=env)["gpus"][0]

    machine.simulate(GPU, driver="597.06")
    return judge


def test_every_row_is_here():
    assert sorted(row[0] for row in MEASURED + MISSIZED) == list(range(1, 42))


@pytest.mark.parametrize(("row", "contents", "ran"), cases(MEASURED))
def test_we_name_what_the_gpu_ran(judge, row, contents, ran):
    from_rules = [] if row == FORCED_JIT_ROW else [judge(row, contents, "--gpu=8.9@597.06")]
    for answer in [judge(row, contents), *from_rules]:
        assert (answer["verdict"], answer["via"]) == ("runs" if ran else "fails", ran)


@pytest.mark.parametrize(("row", "contents"), cases(MISSIZED))
def test_a_fatbin_with_false_sizes_is_called_damaged(judge, row, contents):
    assert judge(row, contents)["reason"] == DAMAGED
