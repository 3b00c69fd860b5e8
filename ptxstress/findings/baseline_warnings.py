"""Warns of faults in the baselines themselves, which comparing outputs with them cannot find."""

from collections import defaultdict
from collections.abc import Iterator

from ptxstress.compilers.registry import abilities
from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic, errors
from ptxstress.model.results import Finding
from ptxstress.model.words import count, join
from ptxstress.ptx.baseline import are_alike
from ptxstress.ptx.lexical import without_debug_information
from ptxstress.trials import kernels
from ptxstress.trials.runner import Runner, Subject

_NOTES = 3


def baseline_warnings(runner: Runner) -> Iterator[Finding]:
    subjects, may_rename = runner.subjects, abilities(runner.toolchain).is_users_code
    if changed := [s.module.path for s in subjects if _has_changed(s, runner.ignore_names)]:
        yield Finding(
            "not-as-captured",
            "warning",
            f"{count(len(changed), 'kernel')} now compiled to other PTX than under capture, "
            "so the verdict is about other code than your script had then",
            len(changed),
            changed[0],
            modules=tuple(changed),
            notes=(
                "A kernel is compiled after the script has stopped, in this run's environment. "
                "Check for a global that the script changes later, a variable that was set for "
                "capture, and changes to the script or the JIT.",
            ),
        )
    wrong = {
        s.module.path: notes for s in subjects if (notes := list(_wrong_kernels(s, may_rename)))
    }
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


def _has_changed(subject: Subject, ignore_names: tuple[str, ...]) -> bool:
    """Debug information is left out: a cache may have answered ``capture`` with older paths."""
    if not subject.module.captured:
        return False
    now, *captured = map(without_debug_information, (subject.ptx, *subject.module.captured))
    return not any(are_alike([now, ptx], ignore_names) for ptx in captured)


def _wrong_kernels(subject: Subject, may_rename: bool) -> Iterator[str]:
    """If the user's own passes ``may_rename`` kernels, none counts as lost."""
    if extra := kernels.undeclared(subject.text, subject.ptx):
        yield f"{join(extra, _NOTES)} became a kernel (.entry), though the IR does not say so"
    if not may_rename and (missing := kernels.lost(subject.text, subject.ptx)):
        yield f"{join(missing, _NOTES)} is a kernel in the IR, but no .entry in the PTX"
    for error in errors(subject.remarks)[:1]:
        yield f"that makes the PTX invalid ({error.validator}): {error.message}"
