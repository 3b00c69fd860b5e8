"""Finds the name under which a fresh process can import a function that a test holds."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from importlib.machinery import PathFinder
from inspect import ismethod
from pathlib import Path
from types import ModuleType

from ptxstress.model.errors import UsageError


@contextmanager
def importable(function: object, test_module: ModuleType | None) -> Iterator[str]:
    """Yield the function's ``module:name``, and meanwhile let workers import it from this folder.

    Raises UsageError for a function that exists only in this process, such as a lambda or closure.
    """
    if not callable(function):
        raise UsageError(
            f"give a function or a spec, not a value of type {type(function).__name__}"
        )
    module, name = _find(function, test_module)
    module_name, extra = _import_route(module)
    sys.path[:0] = extra  # workers copy sys.path
    try:
        yield f"{module_name}:{name}"
    finally:
        for folder in extra:
            sys.path.remove(folder)


def _find(function: object, test_module: ModuleType | None) -> tuple[ModuleType, str]:
    """Find a module and a dotted name that give this very object, not a function that it wraps."""
    own = sys.modules.get(getattr(function, "__module__", None) or "")
    qualified = getattr(function, "__qualname__", "")
    owner, method = (
        (function.__self__, f".{function.__name__}") if ismethod(function) else (function, "")
    )
    for module in filter(None, (own, test_module)):
        held = [name + method for name, value in vars(module).items() if value is owner]
        for name in (qualified, *held):
            with suppress(AttributeError):
                if _is_dotted_name(name) and reduce(getattr, name.split("."), module) == function:
                    return module, name
    raise UsageError(
        f"{qualified or type(function).__name__} cannot be imported by the fresh processes that "
        "stress it: define it at the top level of a module, not as a lambda or inside a function"
    )


def _import_route(module: ModuleType) -> tuple[str, list[str]]:
    """A name under which a worker imports this module, and the folders to add to ``sys.path``."""
    source = getattr(module, "__file__", None)
    if source is None:
        return module.__name__, []
    file = Path(source).absolute()
    place = file.parent if file.stem == "__init__" else file.with_name(file.name.partition(".")[0])
    # Try the module's current name first, though pytest's importlib mode may have invented it.
    roots = [*place.parents[module.__name__.count(".") :][:1]]
    roots += [folder for folder in place.parents if not (folder / "__init__.py").is_file()]
    for root in roots:
        name = ".".join(place.relative_to(root).parts)
        for extra in ([], [str(root)]):
            if _is_dotted_name(name) and _leads_to(name, extra, file):
                return name, extra
    raise UsageError(
        f"{file} cannot be imported by the fresh processes that stress its function: "
        "give it a name that is a Python identifier, and that no other module has"
    )


def _leads_to(name: str, extra: list[str], file: Path) -> bool:
    """Whether importing ``name`` in a worker gives ``file``. The current folder comes first."""
    folders, origin = [str(Path.cwd()), *extra, *sys.path], None
    for part in name.split("."):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return False
        origin = spec.origin
        if origin is None:  # a namespace package, whose own path list would be recomputed
            folders = [str(Path(folder, part)) for folder in folders]
        else:
            folders = list(spec.submodule_search_locations or ())
    return origin is not None and file.exists() and file.samefile(origin)


def _is_dotted_name(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))
