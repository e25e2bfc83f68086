"""The simulated driver enforces the real one's rules: the other tests are only as good as it is."""

import json
import re
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import harness
import pytest

HERE = Path(__file__).resolve().parent
IMAGES = harness.SOURCE / "probe/kernels/images"
TARGETS = sorted(path.stem for path in IMAGES.glob("*.fatbin"))
UUID_0 = harness.uuid(0)
THREE = {"gpus": [{"name": name, "pci": f"0:{bus}:0"} for name, bus in ("A3", "B1", "C2")]}


class Caller:
    """Evaluates expressions of caller.py, each in a new process."""

    def __init__(self, folder):
        self.folder = folder
        self.libraries = harness.BUILD / "sim"

    def process(self, scenario, expression, timeout=30, **variables):
        path = self.folder / "scenario.json"
        path.write_text(json.dumps(scenario))
        # A sanitized library needs its runtime loaded before Python's own libraries.
        needed = subprocess.check_output(["ldd", self.libraries / "libcuda.so.1"], text=True)
        environment = {
            "LD_PRELOAD": " ".join(re.findall(r"/\S*libasan\S*", needed)),
            "ASAN_OPTIONS": "detect_leaks=0",
            "CUDA_SIM_SCENARIO": path,
            "CUDA_SIM_LOG": self.folder / "log",
            **variables,
        }
        command = [sys.executable, "-S", HERE / "caller.py", self.libraries, expression]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=timeout, check=False
        )

    def __call__(self, scenario, expression, **variables):
        process = self.process(scenario, expression, **variables)
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)

    def run(self, scenario, *images, **variables):
        """Launch the images in one context."""
        expression = f"start() or [run(image) for image in {[str(i) for i in images]}]"
        return self(scenario, expression, **variables)

    def events(self):
        return [line.split(" ", 1)[1] for line in (self.folder / "log").read_text().splitlines()]

    def file(self, data):
        path = self.folder / f"image{len(list(self.folder.iterdir()))}"
        path.write_bytes(data)
        return path


@pytest.fixture
def call(tmp_path):
    return Caller(tmp_path)


def one_gpu(cc="7.5", gpu=None, **keys):
    return {"gpus": [{"cc": cc, **(gpu or {})}], **keys}


def shipped(name):
    return json.loads((HERE / "scenarios" / f"{name}.json").read_text())


def entry(target):
    return (IMAGES / f"{target}.fatbin").read_bytes()[16:]


def payload(target):
    return entry(target)[struct.unpack_from("<I", entry(target), 4)[0] :]


def patched(target, offset, value):
    return entry(target)[:offset] + struct.pack("<I", value) + entry(target)[offset + 4 :]


def too_new(target):
    return re.sub(rb"\.version \d", b".version 9", entry(target))


def fatbin(*entries):
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def test_only_the_version_works_before_init(call):
    calls = (
        "[get(cuda.cuDriverGetVersion), get(cuda.cuDeviceGetCount), cuda.cuInit(1), run('sm_75')]"
    )
    assert call(shipped("t4"), calls) == [[0, 12020], [3, 0], 1, "alloc 3"]
    assert "misuse cuDeviceGetCount without a successful cuInit" in call.events()


def test_a_failed_init_leaves_the_driver_unusable(call):
    assert call({}, "[cuda.cuInit(0), get(cuda.cuDeviceGetCount)]") == [100, [3, 0]]


def test_a_forked_child_cannot_use_the_driver(call):
    assert call(one_gpu(), "[cuda.cuInit(0), in_child(lambda: cuda.cuInit(0))]") == [0, 3]


def test_work_needs_a_current_context(call):
    calls = (
        "[cuda.cuInit(0), run('sm_75'), start(1), start(), run('sm_75'),"
        " cuda.cuCtxDestroy_v2(context), run('sm_75'), cuda.cuCtxDestroy_v2(context)]"
    )
    assert call(one_gpu(), calls) == [0, "alloc 201", 101, 0, "ok", 0, "alloc 201", 201]


def test_the_log_tells_what_happened(call):
    call(one_gpu(), "[start(), run('sm_80'), run('compute_70'), cuda.cuCtxDestroy_v2(context)]")
    assert call.events() == [
        "init",
        f"context {UUID_0}",
        "jit-cache compute_70",
        f"launch {UUID_0} compute_70",
        f"destroy {UUID_0}",
    ]


@pytest.mark.parametrize("name", ["cuCtxCreate", "cuMemAlloc", "cuMemcpyDtoH", "cuCtxCreate_v4"])
def test_names_with_another_signature_are_traps(call, name):
    assert call(one_gpu(), f"[start(), cuda.{name}()]") == [0, 201]
    assert f"misuse {name} has another signature" in call.events()


def test_attributes(call):
    gpu = {"pci": "0002:3b:04.0", "mode": "exclusive"}
    asked = "[get(cuda.cuDeviceGetAttribute, a, 0)[1] for a in (75, 76, 20, 33, 34, 50)]"
    assert call(one_gpu("12.1", gpu), f"cuda.cuInit(0) or {asked}") == [12, 1, 3, 0x3B, 4, 2]


@pytest.mark.parametrize(
    "cc, driver, cubins, special_ptx",
    [
        ("5.3", "470.86", "53", ""),
        ("7.5", "535.171.04", "70 75", ""),
        ("8.7", "540.4.0", "87", ""),
        ("8.7", "580.65.06", "80 86 87", ""),
        ("8.9", "580.65.06", "80 86 89", ""),
        ("8.9", "595.45.04", "80 86 87 88 89", ""),
        ("9.0", "580.65.06", "90 90a", "90a"),
        ("10.3", "580.65.06", "100 100f 103 103a 103f", "100f 103a 103f"),
        ("12.1", "580.65.06", "120 120f 121 121a 121f", "120f 121a 121f"),
        ("13.0", "580.65.06", "", ""),
    ],
)
def test_what_fits(call, cc, driver, cubins, special_ptx):
    results = dict(
        zip(TARGETS, call.run(one_gpu(cc, driver=driver, ptx="9.4"), *TARGETS), strict=True)
    )
    plain = [t[8:] for t in TARGETS if t[8:].isdigit() and int(t[8:]) <= int(cc.replace(".", ""))]
    expected = {f"sm_{arch}" for arch in cubins.split()}
    expected |= {f"compute_{arch}" for arch in plain + special_ptx.split()}
    assert {target for target in TARGETS if results[target] == "ok"} == expected
    assert set(results.values()) == {"ok", "load 209"}


@pytest.mark.parametrize(
    "scenario, target, expected",
    [
        (one_gpu(quirks={"wrong_arch": 300}), "sm_80", "load 300"),
        (one_gpu(quirks={"wrong_arch": 500}), "sm_80", "function 500"),
        (one_gpu(quirks={"wrong_arch_ptx": 218}), "compute_80", "load 218"),
        (one_gpu(quirks={"errors_at": "function"}), "sm_80", "function 209"),
        (one_gpu(quirks={"errors_at": "launch"}), "sm_80", "launch 209"),
        (one_gpu(quirks={"errors_at": "synchronize"}), "sm_80", "synchronize 209"),
        (one_gpu("8.9", driver="535.171.04"), "compute_88", "load 222"),
        (one_gpu("8.6", driver="450.80.02"), "compute_86", "load 218"),
        (one_gpu("8.8", driver="575.57.08"), "sm_88", "load 200"),
        (one_gpu("9.0", driver="520.61.05"), "sm_90a", "load 200"),
        (one_gpu("9.0", driver="520.61.05", quirks={"newer_cubin": 0}), "sm_90a", "ok"),
        (one_gpu(jit=False), "compute_75", "load 221"),
        (one_gpu(jit=False, quirks={"jit_missing": 209}), "compute_75", "load 209"),
        (one_gpu("8.7", quirks={"orin_takes_sm80": False}), "sm_80", "load 209"),
        (one_gpu("11.0"), "sm_101", "ok"),
        (one_gpu("11.0", quirks={"thor_takes_sm101": False}), "sm_101", "load 209"),
        (one_gpu(gpu={"results": {"sm_75": 300}}), "sm_75", "load 300"),
        (one_gpu(gpu={"results": {"sm_80": 0}}), "sm_80", "ok"),
    ],
)
def test_load_results(call, scenario, target, expected):
    assert call.run(scenario, target) == [expected]


def test_a_postponed_load_error_does_not_stick(call):
    lazy = one_gpu(quirks={"errors_at": "synchronize"})
    assert call.run(lazy, "sm_80", "sm_75") == ["synchronize 209", "ok"]
    assert call.run(lazy, "sm_80", CUDA_MODULE_LOADING="EAGER") == ["load 209"]


def test_any_cubin_beats_any_ptx_and_the_nearest_wins(call):
    images = [["compute_89", "sm_86", "sm_80", "sm_90"], ["compute_70", "compute_86", "sm_75"]]
    call.run(one_gpu("8.9"), *(call.file(fatbin(*map(entry, targets))) for targets in images))
    launched = [event.split()[2] for event in call.events() if event.startswith("launch")]
    assert launched == ["sm_86", "compute_86"]


@pytest.mark.parametrize("fallback, expected", [(False, "load 222"), (True, "ok")])
def test_too_new_ptx_beside_older(call, fallback, expected):
    scenario = one_gpu(driver="535.171.04", quirks={"older_ptx_fallback": fallback})
    image = call.file(fatbin(entry("compute_70"), too_new("compute_75")))
    assert call.run(scenario, image) == [expected]


@pytest.mark.parametrize(
    "data, expected",
    [
        (payload("sm_75"), "ok"),
        (payload("sm_80"), "load 209"),
        (payload("compute_75"), "ok"),
        (payload("compute_80"), "load 218"),
        (b"not an image", "load 200"),
        (fatbin(patched("sm_80", 28, 75)), "load 300"),  # the header lies about the arch
        (fatbin(patched("sm_75", 8, 1 << 20)), "load 200"),  # the entry overruns the fatbin
        (fatbin(patched("sm_75", 40, 0x8011)), "load 200"),  # zstd needs driver 550
        (fatbin(too_new("compute_75"), entry("sm_70")), "ok"),
    ],
    ids=lambda value: value if isinstance(value, str) else "image",
)
def test_the_bytes_decide(call, data, expected):
    assert call.run(shipped("t4"), call.file(data)) == [expected]


def test_a_kernel_must_be_in_the_image(call):
    calls = "start() or [run('sm_75', 'cuprobe'), run('compute_75', 'cuprobe')]"
    assert call(one_gpu(), calls) == ["function 500"] * 2


def test_a_stray_store_is_sticky(call):
    calls = "start() or [run('sm_75', offset=4), run('sm_75'), start()]"
    assert call(one_gpu(), calls) == ["synchronize 700", "alloc 700", 700]


@pytest.mark.parametrize(
    "variables, expected",
    [
        ({"CUDA_FORCE_PTX_JIT": "1"}, ["load 209", "ok"]),
        ({"CUDA_FORCE_JIT": "1"}, ["load 209", "ok"]),
        ({"CUDA_FORCE_JIT": "1", "CUDA_FORCE_PTX_JIT": "0"}, ["ok", "ok"]),
        ({"CUDA_DISABLE_PTX_JIT": "1"}, ["ok", "load 223"]),
        ({"CUDA_DISABLE_JIT": "1"}, ["ok", "load 223"]),
    ],
)
def test_jit_switches(call, variables, expected):
    assert call.run(one_gpu(), "sm_75", "compute_75", **variables) == expected


@pytest.mark.parametrize(
    "listed, expected",
    [
        ("", 100),
        ("-1", 100),
        ("2,1", "CB"),
        ("0,2,-1,1", "AC"),
        ("1,5,0", "B"),
        ("0,1,2,1", 101),
        ("0, 1", "AB"),
        ("+2,-0", "CA"),
        ("1gpu2,2ampere", "BC"),
        ("0-2", "A"),
        (f"GPU-00000002,{UUID_0}", "CA"),
        (f"GPU-00000000,{UUID_0}", 101),
        ("GPU-00000001,GPU-0000000,GPU-00000002", "B"),
        ("GPU-00000001,0", "B"),
        ("GPU-ffff", 100),
    ],
)
def test_visible_devices(call, listed, expected):
    seen = call(THREE, "names()", CUDA_VISIBLE_DEVICES=listed)
    assert seen == (list(expected) if isinstance(expected, str) else expected)


def test_a_duplicate_may_give_no_device(call):
    scenario = one_gpu(quirks={"duplicate_list": 100})
    assert call(scenario, "names()", CUDA_VISIBLE_DEVICES="0,0") == 100


def test_device_order_comes_before_the_visible_list(call):
    assert call(THREE, "names()") == list("ABC")
    by_bus = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert call(THREE, "names()", **by_bus) == list("BCA")
    assert call(THREE, "names()", CUDA_VISIBLE_DEVICES="2", **by_bus) == ["A"]


def test_a_gpu_without_its_node_is_hidden_and_the_rest_renumbered(call, tmp_path):
    (tmp_path / "nvidia4").touch()
    scenario = {"gpus": [{"name": "A", "minor": 0}, {"name": "B", "minor": 4}]}
    assert call(scenario, "names()") == ["A", "B"]
    assert call({**scenario, "nodes": str(tmp_path)}, "names()", CUDA_VISIBLE_DEVICES="0") == ["B"]


def test_mig(call):
    scenario = shipped("mig")
    scenario["gpus"].insert(0, {"name": "whole", "uuid": UUID_0.replace("0", "f")})
    scenario["gpus"][1]["uuid"] = UUID_0
    assert call(scenario, "names()") == ["NVIDIA A100-SXM4-40GB MIG 3g.20gb"]
    assert call(scenario, "names()", CUDA_VISIBLE_DEVICES="GPU-ff") == ["whole"]
    uuids = (
        "cuda.cuInit(0) or [uuid_of(0, cuda.cuDeviceGetUuid_v2), uuid_of(0, cuda.cuDeviceGetUuid)]"
    )
    for name in ("MIG-bbbb", f"MIG-{UUID_0}/1/0"):
        seen = call(scenario, uuids, CUDA_VISIBLE_DEVICES=name)
        assert seen == ["bbbbbbbb-5151-5151-5151-515151515151", UUID_0[4:]]
    assert call(one_gpu(gpu={"mig": {}}), "names()") == 100


@pytest.mark.parametrize("driver, present", [("450.80.02", False), ("470.86", True)])
def test_old_drivers_lack_the_newer_uuid_call(call, driver, present):
    assert call(one_gpu(driver=driver), "exports('cuDeviceGetUuid_v2')") is present


@pytest.mark.parametrize(
    "scenario, expected",
    [
        (one_gpu(gpu={"mode": "exclusive"}), 0),
        (one_gpu(gpu={"mode": "exclusive", "taken": True}), 46),
        (one_gpu(gpu={"mode": "prohibited"}), 46),
        (one_gpu(gpu={"mode": "prohibited"}, quirks={"prohibited": 999}), 999),
        (one_gpu(gpu={"used_mib": 16200}), 2),
    ],
)
def test_who_gets_a_context(call, scenario, expected):
    assert call(scenario, "start()") == expected


def test_mps_is_joined_unless_pointed_elsewhere(call, tmp_path):
    scenario = one_gpu(mps=str(tmp_path))
    call(scenario, "start()", CUDA_MPS_PIPE_DIRECTORY=tmp_path)
    assert not [event for event in call.events() if event.startswith("mps")]
    call(scenario, "start()")
    (tmp_path / "control").touch()
    call(one_gpu(), "start()", CUDA_MPS_PIPE_DIRECTORY=tmp_path)
    joins = [event for event in call.events() if event.startswith("mps")]
    assert joins == [f"mps {tmp_path}", f"mps {tmp_path}/control"]


@pytest.mark.parametrize(
    "fault, expected",
    [
        ({"call": "cuModuleLoadData", "error": 999}, ["load 999", "ok"]),
        ({"call": "cuLaunchKernel", "error": 999, "sticky": True}, ["launch 999", "alloc 999"]),
        ({"call": "cuCtxSynchronize", "error": 719}, ["synchronize 719", "alloc 719"]),
        ({"call": "cuLaunchKernel", "wrong_value": True}, ["wrong value", "ok"]),
        ({"call": "cuMemcpyDtoH", "wrong_value": True}, ["wrong value", "ok"]),
    ],
)
def test_a_fault_hits_one_target_of_one_gpu(call, fault, expected):
    scenario = {"gpus": [{"faults": [{**fault, "target": "sm_70"}]}, {}]}
    assert call.run(scenario, "sm_70", "sm_75") == expected
    assert call.run(scenario, "sm_70", "sm_75", CUDA_VISIBLE_DEVICES="1") == ["ok", "ok"]


def test_a_sick_gpu_spoils_init_only_where_it_is_visible(call):
    scenario = {"gpus": [{"name": "A"}, {"faults": [{"call": "cuInit", "error": 999}]}]}
    assert call(scenario, "names()") == 999
    assert call(scenario, "names()", CUDA_VISIBLE_DEVICES="0") == ["A"]


def test_a_fault_on_every_call_plays_the_stub(call):
    scenario = one_gpu(faults=[{"call": "*", "error": 34}])
    assert call(scenario, "[get(cuda.cuDriverGetVersion), cuda.cuInit(0)]") == [[34, 0], 34]


def test_chatter_crash_hang_and_delay(call):
    def at_init(timeout=30, **fault):
        return call.process(one_gpu(faults=[{"call": "cuInit", **fault}]), "start()", timeout)

    chatty = at_init(stdout="out ", stderr="err")
    assert (chatty.stdout, chatty.stderr) == ("out 0\n", "err")
    assert at_init(crash=True).returncode == -signal.SIGSEGV
    with pytest.raises(subprocess.TimeoutExpired):
        at_init(hang=True, timeout=1)
    began = time.monotonic()
    call(one_gpu(init_delay_ms=300, faults=[{"call": "cuCtxCreate", "delay_ms": 300}]), "start()")
    assert time.monotonic() - began >= 0.6


def test_nvml(call):
    scenario = one_gpu(gpu={"minor": 3, "used_mib": 384}, driver="535.171.04", nvml=True)
    facts = f"nvml_facts('{UUID_0}')"
    assert call(scenario, facts, CUDA_VISIBLE_DEVICES="") == ["535.171.04", 3, [16384, 16000, 384]]
    assert call(scenario, "[nvml.nvmlShutdown(), nvml_facts('GPU-0')]") == [1, 6]
    assert call(one_gpu(nvml=True), facts) == 3
    assert call(one_gpu(), facts) == 9


@pytest.mark.parametrize(
    "scenario, word",
    [
        ({"gpu": []}, "gpu"),
        (one_gpu(gpu={"mode": "shared"}), "shared"),
        (one_gpu(gpu={"uuid": "GPU-1"}), "GPU-1"),
        (one_gpu(quirks={"wrong_arch": "209"}), "wrong_arch"),
        (one_gpu(faults=[{"call": "cuInit", "hangs": True}]), "hangs"),
    ],
)
def test_a_bad_scenario_is_loud(call, scenario, word):
    process = call.process(scenario, "start()")
    assert process.returncode == 78
    assert word in process.stderr


@pytest.mark.parametrize("path", sorted(HERE.glob("scenarios/*.json")), ids=lambda path: path.stem)
def test_shipped_scenarios_work(call, path):
    assert call.run(shipped(path.stem), "compute_50") == ["ok"]


def test_from_driver_570_a_process_sees_every_instance_and_the_gpus_beside_them(call):
    scenario = shipped("mig")
    scenario["gpus"].append({"name": "whole"})
    assert len(call(scenario, "names()")) == 1
    names = call(scenario | {"driver": "570.86.15"}, "names()")
    assert [name.split()[-1] for name in names] == ["3g.20gb", "1g.5gb", "whole"]


def test_gpus_start_one_at_a_time_and_hidden_ones_too(call):
    began = time.monotonic()
    code = "(os.fork(), cuda.cuInit(0))[0] and os.wait()[1]"
    call.process(THREE | {"gpu_start_ms": 200}, code, CUDA_VISIBLE_DEVICES="0")
    assert time.monotonic() - began >= 2 * 3 * 0.2


def test_a_machine_changes_between_processes(call):
    scenario = THREE | {"changes": [{"after_inits": 2, "set": {"gpus": [{"name": "Z"}]}}]}
    assert [call(scenario, "names()") for _ in range(3)] == [list("ABC"), list("ABC"), ["Z"]]
