"""Whose packages a name stands for: the sites of a Python, which is never run."""

import pytest
from fixtures import check
from outcomes import folder, package
from standins import make


def x_in(site, version):
    return folder(site, package("x", "elf x/x.so sm_80", version=version))


def version_found(root, *arguments, cwd=".", **variables):
    variables = {name: value.replace("ROOT", str(root)) for name, value in variables.items()}
    reply = check("x", *arguments, on="8.0", env=variables, cwd=root / cwd)
    return None if reply.code == 2 else reply["builds"][0]["version"]


@pytest.mark.parametrize(
    "site",
    [
        "lib/python3.11/site-packages",
        "lib64/python3.11/site-packages",
        "local/lib/python3.11/dist-packages",
        "lib/python3/dist-packages",
    ],
)
@pytest.mark.parametrize(
    ("program", "marker"), [("python3.11", "x"), ("python3", "lib/python3.11/os.py")]
)
def test_the_sites_of_an_installation(tmp_path, site, program, marker):
    other = x_in("local/lib/python3.10/dist-packages", "0")
    make(tmp_path, folder("usr", f"file bin/{program}", f"file {marker}", other, x_in(site, "1")))
    assert version_found(tmp_path, f"--python=usr/bin/{program}") == "1"


@pytest.mark.parametrize(
    ("variables", "version"),
    [
        ({}, "local"),
        ({"HOME": "ROOT/home"}, "home"),
        ({"HOME": "ROOT/home", "PYTHONNOUSERSITE": "1"}, "local"),
        ({"HOME": "ROOT/home", "PYTHONNOUSERSITE": ""}, "home"),
        ({"HOME": "ROOT/home", "PYTHONUSERBASE": "ROOT/base"}, "base"),
        ({"PYTHONUSERBASE": "ROOT/base"}, "base"),
        ({"HOME": "ROOT/home", "PYTHONPATH": "/nowhere:ROOT/extra"}, "extra"),
    ],
)
def test_the_order_of_the_sites(tmp_path, variables, version):
    prefixes = {"system": "usr", "local": "usr/local", "home": "home/.local", "base": "base"}
    sites = [x_in(f"{path}/lib/python3.11/site-packages", name) for name, path in prefixes.items()]
    make(tmp_path, "file usr/bin/python3.11", x_in("extra", "extra"), *sites)
    assert version_found(tmp_path, "--python=usr/bin/python3.11", **variables) == version


@pytest.mark.parametrize(
    ("setting", "own", "version"),
    [
        ("true", False, "base"),
        ("false", False, None),
        ("true", True, "own"),
        ("false", True, "own"),
    ],
)
def test_a_virtual_environment_and_its_base(tmp_path, setting, own, version):
    base = folder("base", "file bin/python3.11", x_in("lib/python3.11/site-packages", "base"))
    venv = f"""
        link venv/bin/python3 ../../base/bin/python3.11
        file venv/pyvenv.cfg
          | home = {tmp_path}/base/bin
          | include-system-site-packages = {setting}
    """
    make(tmp_path, base, venv, "file unusable/python3")
    make(tmp_path, x_in("venv/lib/python3.11/site-packages", "own") if own else "")
    assert version_found(tmp_path, PATH="ROOT/unusable:ROOT/venv/bin") == version


@pytest.mark.parametrize(
    ("cwd", "variables", "version"),
    [
        (".", {}, "3.10.1"),
        (".", {"PYENV_VERSION": ""}, "3.10.1"),
        ("project/deep", {}, "3.12.4"),
        ("project/deep", {"PYENV_VERSION": "3.11.9:3.10.1"}, "3.11.9"),
    ],
)
def test_pyenv_picks_by_variable_then_project_then_default(tmp_path, cwd, variables, version):
    for each in "3.10.1", "3.11.9", "3.12.4":
        site = x_in(f"lib/python{each[:4]}/site-packages", each)
        make(tmp_path, folder(f"pyenv/versions/{each}", "file bin/python3", site))
    choices = """
        file pyenv/version
          | 3.10.1
        file project/.python-version
          | # a comment
          |
          | 3.12
    """
    make(tmp_path, choices, "file pyenv/shims/python3", "file project/deep/main.py")
    assert version_found(tmp_path, cwd=cwd, PATH="ROOT/pyenv/shims", **variables) == version


@pytest.mark.parametrize("python", ["python3", "usr/bin"])
def test_a_python_that_is_no_program_is_a_wrong_call(tmp_path, python):
    make(tmp_path, "elf x.so sm_80", "file usr/bin/other", x_in("site", "1"))
    assert version_found(tmp_path, "--site=site", f"--python={python}") is None
