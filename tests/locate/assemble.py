"""Assembles the recorder. Run as a module, it writes the result into the package."""

import subprocess
import tempfile
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "ptxstress" / "tracing" / "recorder.s"


def assemble():
    with tempfile.TemporaryDirectory() as folder:
        built, code = Path(folder, "recorder.o"), Path(folder, "recorder.bin")
        subprocess.run(["as", SOURCE, "-o", built], check=True)
        subprocess.run(["objcopy", "-O", "binary", "-j", ".text", built, code], check=True)
        return code.read_bytes()


if __name__ == "__main__":
    SOURCE.with_suffix(".hex").write_text(assemble().hex("\n", -48) + "\n")
