"""Python's copies of the agent's numbers and structures, checked by the C compiler."""

import ctypes
import enum
import subprocess

import pytest

from ptxstress.sensors.native import wire as native
from ptxstress.sensors.python import wire as python

NAMES_IN_C = {
    (python.Role, "UNSEEN"): "UNSEEN_CODE",
    (python.Action, "NONE"): "NO_ACTION",
    (python.Interpreter, "functions"): "set_trace",
    (python.Interpreter, "objects"): "sensor",
    **{(python.Request, each.name): f"PYTHON_{each.name}" for each in python.Request},
}
MIRRORS = [
    each
    for module in (native, python)
    for each in vars(module).values()
    if isinstance(each, type) and each.__module__ == module.__name__
]


def claims(mirror):
    """The C expressions that are true if the agent agrees with this enum or structure."""
    if issubclass(mirror, enum.Enum):
        return [f"{NAMES_IN_C.get((mirror, m.name), m.name)} == {m.value}" for m in mirror]
    struct, size = f"struct {mirror.__name__}", ctypes.sizeof(mirror)
    end = f"offsetof({struct}, events)" if mirror is native.Report else f"sizeof({struct})"
    return [f"{end} == {size}"] + [
        f"offsetof({struct}, {NAMES_IN_C.get((mirror, name), name)}) "
        f"== {getattr(mirror, name).offset}"
        for name, _ in mirror._fields_
    ]


def objections(expressions):
    source = '#include "python_frames.c"\n' + "".join(
        f'_Static_assert({each}, "{each}");\n' for each in expressions
    )
    command = ["cc", "-fsyntax-only", "-w", "-I", native.LIBRARY.parent, "-x", "c", "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True, check=False).stderr


@pytest.mark.parametrize("mirror", MIRRORS, ids=lambda each: f"{each.__module__}.{each.__name__}")
def test_the_agent_agrees(mirror):
    assert objections(claims(mirror)) == ""


def test_an_event_has_the_agents_size():
    assert objections([f"sizeof(struct Event) == {native.EVENT.size}"]) == ""


def test_the_agent_has_the_same_limits_and_moments():
    moments = [f"{name.upper()} == {n}" for n, name in enumerate(native.MOMENTS)]
    limits = [f"JOBS == {native.JOBS}", f"MOST_BUFFERED == {native.MOST_BUFFERED}"]
    assert objections([*moments, *limits]) == ""


def test_a_wrong_number_is_noticed():
    assert "SERVE == 4" in objections(["SERVE == 4"])
