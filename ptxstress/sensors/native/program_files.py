"""Finds the PTX files that a traced program has written, and compares them with the baselines."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ptxstress.files.view import View
from ptxstress.model.diagnostics import errors
from ptxstress.model.launch import Launch
from ptxstress.sensors.errors import Untraceable
from ptxstress.trials.checker import Checker
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner

Files = Mapping[str, bytes]
"""The contents of some files, by their paths."""


class ProgramFiles:
    def __init__(self, runner: Runner, launch: Launch, view: View) -> None:
        self._runner, self._launch, self._view = runner, launch, view
        self.places: dict[int, str] = {}
        """For each of the runner's PTX files, the path at which the traced process writes it."""
        self._usual: set[str] = set()

    def written(self) -> Files:
        upper, files = str(self._view.changed("")), {}
        found = (str(path).removeprefix(upper) for path in Path(upper).rglob("*.[pP][tT][xX]"))
        for path in dict.fromkeys([*self.places.values(), *found]):
            with suppress(OSError):
                files[path] = self._view.real_path(path).read_bytes().removesuffix(b"\0")
        return files

    def learn(self, files: Files) -> None:
        """Fill in ``places``. A script may move the files later, so contents are compared too."""
        self._usual = set(files)
        for module, subject in enumerate(self._runner.subjects):
            named = (path for path in files if Path(path).name == Path(subject.module.path).name)
            paths = [self._launch.path_of(subject.module.path), *named, *files]
            for path in filter(files.__contains__, paths):
                if path == paths[0] or not self._runner.observe(module, files[path]).failed:
                    self.places[module] = path
                    break
            else:
                raise Untraceable(
                    f"the process with the threads does not write {subject.module.path}"
                )

    def by_module(self, files: Files) -> dict[int, bytes]:
        return {module: files[path] for module, path in self.places.items() if path in files}

    def observed(self, files: Files) -> list[Observation]:
        """One observation for each module, and one more if an extra file is invalid."""
        observe, out = self._runner.observe, self._launch.path_of("")
        seen = [
            observe(module, files.get(path), None if path in files else missing(Path(path).name))
            for module, path in self.places.items()
        ]
        new = (path for path in files.keys() - self._usual if path.startswith(out))
        extras = [(path.removeprefix(out), files[path]) for path in new]
        fault = fault_of_extras(extras, self._runner.checker)
        return [*seen, observe(0, b"", fault)] if fault else seen


def missing(name: str) -> str:
    return f"the program ended well, but did not write {name}"


def fault_of_extras(files: Iterable[tuple[str, bytes]], checker: Checker) -> str | None:
    """What is wrong with the first invalid one of these files, which the baseline lacks."""
    for name, ptx in sorted(files):
        for error in errors(checker.check(ptx.decode(errors="replace"))):
            return f"the baseline has no such file, and {name} is {error.as_invalid}"
    return None
