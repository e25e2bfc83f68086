"""Turn what a probe printed into a machine for the simulator."""

import json
import tempfile
from pathlib import Path
from typing import Any

from recording import Transcript

Scenario = dict[str, Any]

MODES = {"free": "default", "busy": "exclusive", "prohibited": "prohibited"}


def simulate(scenario: Scenario, simulator: Path, folder: Path) -> dict[str, str]:
    """Return the environment of a new simulated machine."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    (folder / "scenario.json").write_text(json.dumps(scenario))
    return {
        "PATH": "/usr/bin:/bin",
        "LD_LIBRARY_PATH": str(simulator),
        "CUDA_SIM_SCENARIO": str(folder / "scenario.json"),
        "XDG_RUNTIME_DIR": str(folder),
    }


def describe_gpu(words: list[str]) -> Scenario:
    _, uuid, cc, _, _, _, use, *name_words = words
    name, _, profile = " ".join(name_words).partition(" MIG ")
    identity = {"mig": {uuid: profile}} if profile else {"uuid": uuid}
    return {"name": name, "cc": cc, "mode": MODES[use], **identity}


def by_the_rules(probe: Transcript) -> Scenario:
    """The same GPUs and driver, left to the simulator's own rules."""
    cuda = int(probe.said("cuda")[0][1])
    scenario: Scenario = {
        "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}",
        "gpus": [describe_gpu(words) for words in probe.said("gpu")],
    }
    for _, version in probe.said("version"):
        scenario |= {"driver": version, "nvml": True}
    return scenario


def as_recorded(probe: Transcript) -> Scenario:
    """One GPU, with every call made to return what it returned on the real machine."""
    faults: list[Scenario] = []
    for _, target, call, code in probe.said("refused"):
        faults.append({"call": call, "error": int(code), "target": target})
    for _, call, code, *target_if_any in probe.said("error"):
        where = {"target": target_if_any[0]} if target_if_any else {}
        faults.append({"call": call, "error": int(code), **where})
    for _, target in probe.said("wrong"):
        faults.append({"call": "cuLaunchKernel", "wrong_value": True, "target": target})
    loadable = [words[1] for words in probe.said("ran")] + [f.get("target") for f in faults]

    scenario = by_the_rules(probe)
    scenario["gpus"][0] |= {"faults": faults, "results": {t: 0 for t in loadable if t}}
    return scenario
