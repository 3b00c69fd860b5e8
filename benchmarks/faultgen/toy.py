"""A program's sources and jobs in a folder, and the builds of them."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.faultgen.as_c import as_c
from benchmarks.faultgen.as_python import as_python
from benchmarks.faultgen.statements import JOBS, Language, Program

JOB_FILES = tuple(f"jobs/{job.key:02}.txt" for job in JOBS)


@dataclass(frozen=True)
class Toy:
    """A toy compiler on disk. Run what it gives with ``folder`` as the working directory."""

    folder: Path
    language: Language
    has_plugin: bool

    def build_function(self, *c_flags: str) -> str:
        """Gives what ``ptxstress run --raw --llvm`` takes."""
        if self.language != "c":
            return "vendor:compile_ptx"
        return f"{self._build('vendor.so', '-shared', '-fPIC', *c_flags)}:compile_ptx"

    def build_program(self, *c_flags: str) -> list[str]:
        """Gives a command that takes ``THREADS OUT JOB...``, and compiles each job twice."""
        if self.language != "c":
            return [sys.executable, "vendor.py"]
        return [self._build("vendor", "-DPROGRAM", *c_flags)]

    def _build(self, name: str, *flags: str) -> str:
        if self.has_plugin:
            plugin = self.folder / f"{name}.plugin.so"
            self._gcc("plugin.c", plugin.name, "-shared", "-fPIC", *flags)
            flags = (*flags, f"-DPLUGIN={json.dumps(str(plugin), ensure_ascii=False)}", "-ldl")
        self._gcc("vendor.c", name, *flags)
        return f"./{name}"

    def _gcc(self, source: str, output: str, *flags: str) -> None:
        command = ["gcc", "-O2", "-g", "-pthread", source, "-o", output, *flags]
        subprocess.run(command, cwd=self.folder, check=True)


def write(program: Program, folder: Path) -> Toy:
    sources = as_c(program) if program.language == "c" else as_python(program)
    jobs = [f"{job.key} {'rare' if job.rare else 'plain'}\n" for job in JOBS]
    (folder / "jobs").mkdir(parents=True, exist_ok=True)
    for name, text in (*sources.items(), *zip(JOB_FILES, jobs, strict=True)):
        (folder / name).write_text(text, encoding="utf-8")
    return Toy(folder.resolve(), program.language, has_plugin="plugin.c" in sources)
