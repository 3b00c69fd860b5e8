"""Builds the agent and the lifter of locks, with the C compiler in the wheel ``ziglang``."""

import platform
import struct
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = Path("ptxstress/sensors/native/agent")
LIBRARY = SOURCES / "agent.so"
LIFTER = Path("ptxstress/compilers/lifting/lift.so")
ZIG = (sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-linux-gnu.2.17")
COMPILING = (
    "-c -std=gnu11 -O2 -g0 -fPIC -fvisibility=hidden -Wall -fno-strict-aliasing "
    # It runs between two instructions of another program, whose vector registers must survive.
    "-mcpu=baseline-sse-sse2-mmx -ffreestanding -fno-builtin -fno-stack-protector "
    # Exceptions and backtraces pass through its stand-ins.
    "-fasynchronous-unwind-tables"
)
LINKING = "-shared -ldl -Wl,-z,now -Wl,-z,defs -Wl,-Bsymbolic"
DT_FLAGS_1, DF_1_NOW, DF_1_INITFIRST = 0x6FFFFFFB, 0x1, 0x20


def build(root: Path) -> None:
    with TemporaryDirectory() as folder:
        objects = []
        for source in sorted((root / SOURCES).glob("*.[cS]")):
            objects.append(Path(folder, f"{source.stem}.o"))
            subprocess.run([*ZIG, *COMPILING.split(), source, "-o", objects[-1]], check=True)
        subprocess.run([*ZIG, *LINKING.split(), *objects, "-o", root / LIBRARY], check=True)
    ask_to_start_first(root / LIBRARY)
    source = root / LIFTER.with_suffix(".c")
    subprocess.run(
        [*ZIG, "-O2", "-g0", "-fPIC", "-shared", "-ldl", source, "-o", root / LIFTER], check=True
    )


def ask_to_start_first(library: Path) -> None:
    """Set the flag of ``-z initfirst``, an option that zig does not pass on to its linker."""
    data, now = library.read_bytes(), struct.pack("<QQ", DT_FLAGS_1, DF_1_NOW)
    assert data.count(now) == 1
    first = struct.pack("<QQ", DT_FLAGS_1, DF_1_NOW | DF_1_INITFIRST)
    library.write_bytes(data.replace(now, first))


class BuildAgent(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            return  # there is no tracing here, and stress needs no agent
        build(Path(self.root))
        build_data["artifacts"].extend(map(str, (LIBRARY, LIFTER)))
        build_data.update(pure_python=False, tag="py3-none-linux_x86_64")
