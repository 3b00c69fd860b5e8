"""Runs at the start of every Python under `capture`, or under `exec --lift`, from PYTHONPATH.

Its folder stays on `sys.path`, because some process pools (PyTorch's) make PYTHONPATH from that.
"""

import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = "_ptxstress_injected"
_JOBS = {"PTXSTRESS_CAPTURE_SPOOL": "recording", "PTXSTRESS_LIFT_IN_PYTHON": "lifting"}
"""For each environment variable, the module whose `start` is called with its value."""


def _start_jobs() -> None:
    path = os.path.join(os.path.dirname(_HERE), "__init__.py")
    spec = importlib.util.spec_from_file_location(_PACKAGE, path)
    assert spec
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    for variable, module in _JOBS.items():
        if os.environ.get(variable):
            importlib.import_module(f"{_PACKAGE}.{module}").start(os.environ[variable])


def _run_shadowed_sitecustomize() -> None:
    """Run the sitecustomize that Python would have run without this one."""
    ours = [folder for folder in sys.path if os.path.abspath(folder) == _HERE]
    sys.path[:] = [folder for folder in sys.path if folder not in ours]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)
        sys.path[:0] = ours[:1]


if __name__ == "sitecustomize":
    _start_jobs()
    _run_shadowed_sitecustomize()
