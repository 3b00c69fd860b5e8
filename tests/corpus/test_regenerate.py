"""The corpus's generated modules are what their sources give."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "corpus"
MODULES = sorted([*CORPUS.rglob("*.ll"), *CORPUS.rglob("*.bc")])


def regenerate(folder, *arguments):
    command = [sys.executable, CORPUS / "regenerate.py", *arguments, "--to", folder]
    return subprocess.run(command, capture_output=True, text=True)


def contents(paths):
    return {path.name: path.read_bytes() for path in paths}


def test_shader_networks_match_their_generator(tmp_path):
    assert regenerate(tmp_path, "shaders").returncode == 0
    assert contents(tmp_path.iterdir()) == contents(CORPUS.glob("shader-network-*"))


def test_every_numba_module_comes_from_its_source(tmp_path):
    # The text itself changes with Numba's release, so only the set of kernels is held.
    result = regenerate(tmp_path, "numba")
    assert result.returncode == 0, result.stderr
    assert contents(tmp_path.iterdir()).keys() == contents(CORPUS.glob("numba-*")).keys()


@pytest.mark.slow
def test_clang_modules_match_their_sources(tmp_path):
    import asyncio

    import rattler

    async def install_clang():
        records = await rattler.solve(
            ["conda-forge"], ["clang ==8.0.0"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, tmp_path / "clang", show_progress=False)

    asyncio.run(install_clang())
    result = regenerate(tmp_path / "out", "clang", "--clang", tmp_path / "clang/bin/clang-8")
    assert result.returncode == 0, result.stderr
    assert contents((tmp_path / "out").iterdir()) == contents(CORPUS.glob("clang-*"))


def test_a_missing_clang_is_one_sentence(tmp_path):
    result = regenerate(tmp_path, "clang", "--clang", "absent-clang")
    assert result.returncode == 1
    assert result.stderr == "absent-clang was not found; name clang 8 with --clang.\n"


def test_the_readme_lists_every_module_and_probe():
    probes = (ROOT / "ptxstress/inputs/probes").glob("*.ll")
    listed = re.findall(r"^\| `([^`]+\.(?:ll|bc))`", (ROOT / "corpus/README.md").read_text(), re.M)
    assert len(MODULES) >= 20
    assert sorted(listed) == sorted(path.name for path in [*MODULES, *probes])


def test_no_module_names_the_folder_that_it_was_made_in():
    for path in MODULES:
        assert not re.search(rb'(directory:|filename:|filename =) "/', path.read_bytes()), path
