"""JUnit XML: a suite for each row, and a case for each module.

The file is all green only if the exit code is 0. A failure or a doubt that belongs to no module
goes into an extra case, named ``verdict``.
"""

from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import click

from ptxstress.model.module import ModuleStatus
from ptxstress.model.results import Comparison, Finding, Result
from ptxstress.reports import phrases
from ptxstress.reports.rows import Row, rows
from ptxstress.reports.terminal import safe
from ptxstress.reports.text_finding import finding_lines

_COUNTS = {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}


def render(comparison: Comparison) -> str:
    """The document. Characters that XML cannot hold are spelt out, as in the terminal."""
    root = Element("testsuites", name="ptxstress")
    root.extend(_suite(row) for row in rows(comparison.results))
    if comparison.interrupted and not any(result.interrupted for result in comparison.results):
        suite = SubElement(root, "testsuite", name="compare")
        _add(_case(suite, "verdict"), "error", type="interrupted", message=phrases.PARTIAL)
    for parent in (root, *root):
        for name, child in _COUNTS.items():
            parent.set(name, str(len(parent.findall(f".//testcase{child}"))))
    del root.attrib["skipped"]  # Jenkins's xUnit schema has it only for each suite
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(row: Row) -> Element:
    result = row.result
    seconds = sum(mode.seconds for mode in result.modes)
    suite = Element("testsuite", name=safe(row.name), time=f"{seconds:.3f}")
    _properties(SubElement(suite, "properties"), result)
    failing = [f for f in result.findings if f.severity == "error" or f.kind in result.failed_on]
    by_module: defaultdict[str | None, list[Finding]] = defaultdict(list)
    for finding in failing:
        for path in finding.modules or (finding.module,):
            by_module[path].append(finding)
    for module in result.modules:
        _judge(_case(suite, module.path), module, by_module.pop(module.path, []), result)
    unplaced = list(dict.fromkeys(finding for rest in by_module.values() for finding in rest))
    message = result.error or f"{phrases.verdict_words(result)} {phrases.verdict_subject(result)}"
    if doubt := _doubt(result):
        _add(_case(suite, "verdict"), "error", _details(unplaced, result), doubt, message)
    elif unplaced:
        _fail(_case(suite, "verdict"), unplaced, result)
    elif result.exit_code and suite.find("testcase/failure") is None:
        _add(_case(suite, "verdict"), "failure", _details([], result), result.verdict, message)
    warnings = [finding for finding in result.findings if finding not in failing]
    notes = [f"This row {row.other_modules}."] if row.other_modules else []
    _add(suite, "system-out", [message, *_details(warnings, result), *notes, *result.evidence])
    return suite


def _properties(parent: Element, result: Result) -> None:
    values = {
        "verdict": result.verdict,
        "basis": result.basis,
        "lock_scope": result.lock_scope,
        "safe_threads": result.safe_threads,
        "library": result.toolchain.library,
        "sha256": result.toolchain.sha256,
        "llvm_version": result.toolchain.llvm_version,
        "settings": phrases.compile_settings(result) or None,
        "threads": ",".join(map(str, result.settings.levels)) if result.modes else None,
        "cores": result.cores,
        "seed": result.seed,
    }
    for name, value in values.items():
        if value is not None:
            SubElement(parent, "property", name=name, value=safe(str(value)))


def _doubt(result: Result) -> str | None:
    """Why the row clears no module, if it does not."""
    if result.interrupted:
        return "interrupted"
    if result.verdict is None:
        return "could-not-run"
    return "inconclusive" if result.verdict == "inconclusive" else None


def _judge(case: Element, module: ModuleStatus, findings: list[Finding], result: Result) -> None:
    if findings:
        _fail(case, findings, result)
    elif module.status == "excluded":
        message = f"excluded: {module.reason}"
        if "excluded" in result.failed_on:
            _add(case, "failure", [phrases.failing_on(result)], "excluded", message)
        else:
            _add(case, "skipped", message=message)
    elif doubt := _doubt(result):
        _add(case, "skipped", message=f"not cleared: {doubt.replace('-', ' ')}")
    elif not result.modes and module.path not in result.audit.modules:
        _add(case, "skipped", message="not cleared: it was neither stressed nor traced")
    elif not result.modes and result.verdict != "no-race-found":
        _add(case, "skipped", message="not cleared: the race was forced on another module")


def _fail(case: Element, findings: list[Finding], result: Result) -> None:
    first = findings[0]
    _add(case, "failure", _details(findings, result), first.kind, first.summary)


def _details(findings: Sequence[Finding], result: Result) -> list[str]:
    lines = [click.unstyle(line) for finding in findings for line in finding_lines(finding)]
    return [*lines, *[phrases.failing_on(result)] * bool(result.failed_on), *result.advice]


def _case(suite: Element, name: str) -> Element:
    # Jenkins treats everything before the last dot as a package name.
    classname = f"ptxstress.{suite.attrib['name'].replace('.', '_')}"
    return SubElement(suite, "testcase", classname=classname, name=safe(name))


def _add(
    parent: Element,
    tag: str,
    lines: Sequence[str] = (),
    type: str | None = None,
    message: str | None = None,
) -> None:
    attributes = {"type": type, "message": message}
    element = SubElement(parent, tag, {k: safe(v) for k, v in attributes.items() if v})
    # GitLab shows the body and not the message.
    element.text = "\n".join(map(safe, [message, *lines] if message else lines))
