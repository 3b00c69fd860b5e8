"""Regenerate the corpus's generated modules from corpus/sources/.

    python corpus/regenerate.py [shaders] [clang] [numba] [--clang PATH] [--to DIR]

shaders  needs nothing.
clang    needs clang 8.0.0, whose IR every later LLVM reads, and no CUDA toolkit:
         micromamba create -p clang8 -c conda-forge clang=8.0.0
numba    needs ptxstress with its `numba` extra in this Python, and no GPU.

Modules with no source were written directly as IR, and are left alone.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from sources.shader_network import network

CORPUS = Path(__file__).resolve().parent
SOURCES = CORPUS / "sources"

# The number of layers, and of callbacks in each.
NETWORKS = {"small": (3, 8), "medium": (12, 18), "large": (52, 29)}

CLANG_FLAGS = (
    *("-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_70", "-nocudainc", "-nocudalib"),
    *("-std=c++14", "-emit-llvm", "-fno-discard-value-names"),
    *("-Xclang", "-fdebug-compilation-dir", "-Xclang", "."),
)
CLANG_MODULES = {
    "by-value.bc": ("-O2", "-c"),
    "debug-info.ll": ("-O2", "-S", "-g"),
    "function-table.ll": ("-O2", "-S"),
    "histogram.ll": ("-O2", "-S"),
    "matrix-multiply.ll": ("-O2", "-S"),
    "printf.ll": ("-O2", "-S"),
    "recursion.ll": ("-O2", "-S"),
    "reduction.ll": ("-O2", "-S"),
    "unoptimised.ll": ("-O0", "-S"),
    "virtual-calls.ll": ("-O2", "-S"),
}


def write_shaders(folder: Path) -> None:
    for size, (layers, callbacks) in NETWORKS.items():
        text = network(layers, callbacks, seed=layers)
        (folder / f"shader-network-{size}.ll").write_text(text, encoding="utf-8")


def write_clang(folder: Path, clang: Path) -> None:
    for name, flags in CLANG_MODULES.items():
        # A relative source path keeps the checkout's location out of the IR.
        source = Path(name).with_suffix(".cu")
        command = [
            str(clang),
            *CLANG_FLAGS,
            *flags,
            str(source),
            "-o",
            str(folder / f"clang-{name}"),
        ]
        subprocess.run(command, cwd=SOURCES, check=True)


def write_numba(folder: Path) -> None:
    from ptxstress.capture.session import capture

    with tempfile.TemporaryDirectory() as scratch:
        result = capture([sys.executable, str(SOURCES / "numba_kernels.py")], Path(scratch))
        if result.returncode:
            sys.exit("Numba could not compile sources/numba_kernels.py.")
        for path in result.saved:
            kernel = path.stem.rpartition("-")[0]
            (folder / f"numba-{kernel}.ll").write_bytes(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="*", help="shaders, clang or numba; default: all three")
    parser.add_argument("--clang", default="clang-8", help="the clang to run")
    parser.add_argument("--to", type=Path, default=CORPUS, help="where the modules go")
    arguments = parser.parse_args()
    folder = arguments.to.resolve()
    writers = {
        "shaders": lambda: write_shaders(folder),
        "clang": lambda: write_clang(folder, _program(arguments.clang)),
        "numba": lambda: write_numba(folder),
    }
    for group in set(arguments.groups) - set(writers):
        parser.error(f"{group!r} is not one of {', '.join(writers)}")
    folder.mkdir(parents=True, exist_ok=True)
    for group in arguments.groups or writers:
        writers[group]()


def _program(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        sys.exit(f"{name} was not found; name clang 8 with --clang.")
    return Path(found).absolute()


if __name__ == "__main__":
    main()
