"""What we declare of CUDA and NVML is what NVIDIA's headers declare."""

import re
import subprocess

import fetched
import harness
import pytest

# The macro makes cuda.h declare each version of a call under the name that libcuda exports.
WITH_NVIDIA = """
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <nvml.h>
"""
OURS = """
#include "probe/cuda_api.h"
#include "probe/nvml_api.h"
"""
SAME_PROTOTYPE = """
#define SAME(result, name, ...) _Static_assert( \\
    __builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), #name);
#define CUDA_CALL(...) SAME(CUresult, __VA_ARGS__)
#define NVML_CALL(...) SAME(nvmlReturn_t, __VA_ARGS__)
"""
NVIDIA_PREFIXES = {
    "ATTRIBUTE_": "CU_DEVICE_ATTRIBUTE_",
    "COMPUTEMODE_": "CU_COMPUTEMODE_",
    "CU_": "CUDA_ERROR_",
    "NVML_CODE_": "NVML_ERROR_",
}


@pytest.fixture
def compile_c():
    headers = [fetched.find("cuda-header", "cuda.h"), fetched.find("nvml-header", "nvml.h")]
    flags = ["-std=gnu11", f"-I{harness.SOURCE}", *(f"-isystem{path.parent}" for path in headers)]

    def compile_c(source):
        """Return the assembly."""
        command = ["cc", *flags, "-S", "-o", "-", "-xc", "-"]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return compile_c


def constants(path):
    found = re.findall(
        r"^    ([A-Z_]+) = (\d+),", (harness.SOURCE / path).read_text(), re.MULTILINE
    )
    assert found
    return found


def test_prototypes(compile_c):
    calls = "NVML_CALLS(NVML_CALL)"
    calls += "".join(f" CUDA_{kind}_CALLS(CUDA_CALL)" for kind in ("REQUIRED", "PEER", "OPTIONAL"))
    compile_c(WITH_NVIDIA + OURS + SAME_PROTOTYPE + calls)


def test_a_wrong_prototype_would_be_caught(compile_c):
    with pytest.raises(AssertionError, match="static assertion failed"):
        compile_c(WITH_NVIDIA + SAME_PROTOTYPE + "CUDA_CALL(cuMemAlloc, CUdeviceptr *, size_t)")


def test_our_stand_in_types_have_the_same_layout(compile_c):
    text = "".join((harness.SOURCE / f"probe/{api}_api.h").read_text() for api in ("cuda", "nvml"))
    types = re.findall(r"^(?:typedef .*?|\} )(\w+);$", text, re.MULTILINE)
    assert {"CUdeviceptr", "CUuuid", "nvmlMemory_t"} <= set(types)
    figures = [f"sizeof({name}), _Alignof({name})" for name in types]
    figures += [f"offsetof(nvmlMemory_t, {field})" for field in ("total", "free", "used")]
    figures += ["offsetof(nvmlConfComputeSystemState_t, ccFeature)"]
    layout = f"const size_t layout[] = {{{', '.join(figures)}}};"
    assert compile_c(OURS + layout) == compile_c(WITH_NVIDIA + OURS + layout)


@pytest.mark.parametrize("path", ["probe/cuda_api.h", "probe/nvml_api.h", "core/machine/failure.h"])
def test_constants(compile_c, path):
    checks = [
        f'_Static_assert({theirs}{name.removeprefix(ours)} == {value}, "{name}");'
        for name, value in constants(path)
        for ours, theirs in NVIDIA_PREFIXES.items()
        if name.startswith(ours)
    ]
    assert len(checks) == len(constants(path))
    compile_c(WITH_NVIDIA + "\n".join(checks))


def test_the_simulators_result_codes(compile_c):
    checks = [
        f'_Static_assert(CUDA_ERROR_{name} == {value}, "{name}");'
        for name, value in constants("tests/sim/api.h")
        if name != "SUCCESS"
    ]
    compile_c(WITH_NVIDIA + "\n".join(checks))
