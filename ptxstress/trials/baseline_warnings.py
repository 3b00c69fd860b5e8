"""Warnings about the baselines themselves, which no comparison with them could raise."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ptxstress.inputs import ir
from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic
from ptxstress.model.results import Finding
from ptxstress.model.words import count, join
from ptxstress.ptx import summary
from ptxstress.trials.bench import Subject

_NOTES = 3


def baseline_warnings(subjects: tuple[Subject, ...]) -> Iterator[Finding]:
    wrong = {s.module.path: notes for s in subjects if (notes := list(_wrong_kernels(s)))}
    if wrong:
        yield Finding(
            "wrong-baseline",
            "warning",
            f"even compiled alone, {count(len(wrong), 'module')} "
            "came out with other kernels than the IR declares",
            len(wrong),
            next(iter(wrong)),
            modules=tuple(wrong),
            notes=tuple(f"{path}: {note}" for path in wrong for note in wrong[path])[:_NOTES],
        )
    for kind, what in (
        ("unguarded-store", "a store that depends on the thread, to an address that does not, in"),
        (NOT_CHECKED, "a validator has not checked the PTX of"),
    ):
        remarks: defaultdict[str, list[Diagnostic]] = defaultdict(list)
        for subject in subjects:
            for remark in subject.remarks:
                if remark.kind == kind:
                    remarks[subject.module.path].append(remark)
        if remarks:
            path = next(iter(remarks))
            yield Finding(
                kind,
                "warning",
                f"{what} {count(len(remarks), 'module')}",
                sum(map(len, remarks.values())),
                path,
                modules=tuple(remarks),
                diagnostics=tuple(remarks[path][:_NOTES]),
            )


def _wrong_kernels(subject: Subject) -> Iterator[str]:
    if not subject.text:
        return
    entries = {_essence(name): name for name in summary.entries(subject.ptx)}
    declared = {_essence(name): name for name in ir.kernels(subject.text)}
    if extra := [name for key, name in entries.items() if key not in declared]:
        yield f"{join(extra, _NOTES)} became a kernel (.entry), though the IR does not say so"
    if absent := {name for key, name in declared.items() if key not in entries}:
        functions = {_essence(name) for name in _FUNC.findall(subject.ptx)}
        droppable = {
            name for name in ir.discardable(subject.text) if _essence(name) not in functions
        }
        if missing := sorted(absent - droppable):
            yield f"{join(missing, _NOTES)} is a kernel in the IR, but no .entry in the PTX"


_FUNC = re.compile(r"\.func\s+(?:\([^()]*\)\s*)?([\w$%]+)")


def _essence(name: str) -> str:
    """A name without the characters that a back end rewrites to make it legal in PTX."""
    return re.sub(r"_\$_|[^A-Za-z0-9_]", "", name)
