"""Every verdict of verdicts.toml, on stand-ins for the real builds."""

import check_real
import pytest
import sources
import standins

# cuprobe says `unknown` for these on the real builds too.
UNDECIDED = {
    "flashinfer on 9.0@580",
    "sglang on 10.0@570",
    "torchao on 9.0@580",
    "vllm-newest on 9.0@580",
    "vllm-newest on 12.0@580",
}


@pytest.mark.parametrize("name", sources.SOURCES)
def test_verdicts(name, tmp_path):
    standin = standins.make_standin(name, tmp_path)
    mistakes = []
    for case in (case for case in check_real.CASES if case["source"] == name):
        for gpu, truth, answer, outcome in check_real.judge(case, standin):
            pair = f"{check_real.title(case)} on {gpu}"
            if outcome != "right" and not (outcome == "unknown" and pair in UNDECIDED):
                mistakes.append(f"{pair} is {truth}, but: {answer['message']}")
    assert mistakes == []


def test_every_description_is_of_a_source():
    assert {path.stem for path in standins.BUILDS.iterdir()} == set(sources.SOURCES)
