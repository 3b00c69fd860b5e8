import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ptxstress.toolchains.resolve import resolve

ROOT = Path(__file__).parents[2]
COMPILE = """
import sys
from ptxstress.compilers.registry import load
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains.resolve import resolve
compiler = load(resolve(sys.argv[1]), CompileOptions(passes="default<O2>"))
compiler.initialise()
sys.stdout.buffer.write(compiler.compile(sys.stdin.buffer.read()))
"""


@pytest.mark.slow
def test_the_documented_recipe_gives_a_working_toolchain(tmp_path):
    folders = map(Path, os.get_exec_path())
    configs = sorted(path for folder in folders for path in folder.glob("llvm-config*"))
    assert configs, "this test needs LLVM's static libraries, such as Debian's llvm-dev"
    page = (ROOT / "docs/guide.md").read_text()
    (recipe,) = re.findall(r"^c\+\+ -shared (?:.*\\\n)*.*", page, re.MULTILINE)
    environment = os.environ | {"LLVM_CONFIG": str(configs[-1])}
    subprocess.run(["sh", "-c", recipe], cwd=tmp_path, env=environment, check=True)
    ptx = subprocess.check_output(
        [sys.executable, "-c", COMPILE, resolve(str(tmp_path)).library],
        input=(ROOT / "tests/samples/indirect-calls.ll").read_bytes(),
    )
    assert b".entry shade" in ptx
