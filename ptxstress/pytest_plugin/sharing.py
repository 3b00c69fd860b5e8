"""Keeps the stress runs of xdist's workers apart, and lets them share a result."""

import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pytest
from filelock import FileLock

from ptxstress.model.results import Result


def turn(config: pytest.Config) -> AbstractContextManager[object]:
    """The lock that lets one xdist worker stress at a time. It is released if its holder dies."""
    file = _shared_file(config, "lock")
    return FileLock(file) if file else nullcontext()


def once(config: pytest.Config, measure: Callable[[], Result]) -> Result:
    """Call ``measure`` in the first worker that asks. The others wait, and get the same result."""
    file = _shared_file(config, "result")
    if file is None:
        return measure()
    with turn(config):
        if file.exists():
            result: Result = pickle.loads(file.read_bytes())
            return result
        result = measure()
        (unfinished := file.with_suffix(".new")).write_bytes(pickle.dumps(result))
        unfinished.rename(file)
        return result


def _shared_file(config: pytest.Config, suffix: str) -> Path | None:
    """A file that all local xdist workers share. None without xdist, or on a remote worker."""
    worker = getattr(config, "workerinput", None)
    # xdist gives each local worker a folder inside the run's own private temporary one.
    own = Path(config.getoption("basetemp") or "")
    if worker is None or not own.name.endswith(worker["workerid"]):
        return None
    return own.parent / f"ptxstress-{worker['testrunuid']}.{suffix}"
