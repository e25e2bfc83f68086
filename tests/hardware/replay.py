"""Hold today's cuprobe and today's simulator against a recording."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import recording
import scenarios
from recording import Build, Gpu, Recording, Transcript
from scenarios import Scenario
from tools import HERE, rows

CODES = {verdict: codes for verdict, *codes in rows(HERE / "reasons.txt")}


def agrees(verdict: str, build: Build) -> bool:
    return build.call != "died" and build.code in CODES.get(verdict, [])


def output(environment: dict[str, str], *command: str | Path) -> str:
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


@dataclass
class Findings:
    problems: list[str]
    surprises: list[str]  # the driver differs from the simulator's default; no verdict does


@dataclass
class Replayer:
    bundle: Path
    simulator: Path
    folder: Path

    def simulate(self, scenario: Scenario) -> dict[str, str]:
        return scenarios.simulate(scenario, self.simulator, self.folder)

    def probe_problems(self, probe: Transcript) -> Iterator[str]:
        # Targets that the recording lacks have nothing to be compared with.
        recorded = {words[1] for words in probe.said("ran", "refused")}

        def differences(scenario: Scenario, *kinds: str) -> list[str]:
            text = output(self.simulate(scenario), self.bundle / "libexec/cuprobe/cuprobe-probe")
            then, now = (
                {" ".join(words) for words in each.said(*kinds) if words[1] in recorded}
                for each in (probe, Transcript(text.splitlines()))
            )
            return sorted(then ^ now)

        for line in differences(scenarios.as_recorded(probe), "ran", "refused"):
            yield f"the replayed probe differs on '{line}'"
        for line in differences(scenarios.by_the_rules(probe), "ran"):
            yield f"the simulator's rules differ on '{line}'"

    def verdict_problems(self, gpu: Gpu) -> Iterator[str]:
        machine = self.simulate(scenarios.as_recorded(gpu.probe))
        for build in gpu.builds:
            questions = {}
            if (self.bundle / build.name).exists():
                questions["file"] = [str(self.bundle / build.name)]
            if build.arch_list != "-":
                questions["list"] = [build.arch_list, "--cuda", build.toolkit]
            label = build.name + (f" with {build.settings}" if build.variables else "")
            for way, arguments in questions.items():
                command = [str(self.bundle / "bin/cuprobe"), "check", "--json", *arguments]
                reply = json.loads(output(machine | build.variables, *command))
                verdict = f"{reply.get('verdict')}/{reply.get('reason')}"
                if not agrees(verdict, build):
                    yield (
                        f"{label}, by its {way}: cuprobe says '{verdict}',"
                        f" the program '{build.call} {build.code}'"
                    )

    def rehearse(self, real: Recording) -> Recording:
        """Run the recording's experiments again, on the simulator's defaults."""
        has_beliefs = any(gpu.beliefs for gpu in real.gpus.values())
        cases = ["views"] * bool(real.views) + ["beliefs"] * has_beliefs
        if not cases:
            return Recording()
        machine = self.simulate(scenarios.by_the_rules(real.listing))
        path = Path(machine["XDG_RUNTIME_DIR"], "recording.txt")
        report = output(machine, self.bundle / "run.sh", "--only", ",".join(cases), path)
        rehearsal = recording.read(path)
        if not rehearsal.is_whole:
            raise RuntimeError(f"the simulator cannot play this machine:\n{report}")
        return rehearsal

    def replay(self, real: Recording) -> Findings:
        problems: list[str] = []
        for gpu in real.gpus.values():
            if gpu.probe.said("gpu"):
                problems += [*self.probe_problems(gpu.probe), *self.verdict_problems(gpu)]
        rehearsal = self.rehearse(real)
        return Findings(
            [*problems, *view_problems(real, rehearsal)], list(surprises(real, rehearsal))
        )


def view_problems(real: Recording, rehearsal: Recording) -> Iterator[str]:
    for value, view in real.views.items():
        today = rehearsal.views.get(value)
        if today and today.by_cuprobe not in (view.by_driver, "undecided"):
            yield (
                f"the GPUs under CUDA_VISIBLE_DEVICES='{value}':"
                f" expected '{view.by_driver}', got '{today.by_cuprobe}'"
            )


def surprises(real: Recording, rehearsal: Recording) -> Iterator[str]:
    for value, view in real.views.items():
        default = rehearsal.views.get(value)
        if default and (default.code, default.by_driver) != (view.code, view.by_driver):
            yield (
                f"CUDA_VISIBLE_DEVICES='{value}': the driver gave {view.code} and"
                f" {view.by_driver}, the simulator {default.code} and {default.by_driver}"
            )
    for uuid, gpu in real.gpus.items():
        for name, belief in gpu.beliefs.items():
            believed = rehearsal.gpus.get(uuid, Gpu()).beliefs.get(name)
            if believed and believed.simulator_key != "-" and believed.result != belief.result:
                yield (
                    f"{name}: the driver gave '{belief.result}', the simulator"
                    f" '{believed.result}' (see its key {believed.simulator_key})"
                )
