"""Finds the files of Python modules, without importing them or their parents."""

import importlib.util
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


def package_folders(name: str) -> list[Path]:
    """The folders of an installed top-level package; a namespace package may have several."""
    spec = _installed(name)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


def source_file(module: str) -> Path | None:
    """The file of a dotted module name, with the current directory searched first."""
    top, *rest = module.split(".")
    here = PathFinder.find_spec(top, [str(Path.cwd())])
    specs = [each for each in (here, _installed(top)) if each]
    # A plain folder is only a namespace package, and gives way to a real one.
    for first in [each for each in specs if each.has_location][:1] or specs:
        spec: ModuleSpec | None = first
        for name in rest:
            spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
        if spec and spec.has_location and spec.origin and Path(spec.origin).is_file():
            return Path(spec.origin).absolute()
    return None


def _installed(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
