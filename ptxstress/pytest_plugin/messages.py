"""A result as the plain text of a pytest report."""

import click

from ptxstress.model.results import Finding, Result
from ptxstress.reports import phrases
from ptxstress.reports.terminal import paragraphs, safe, wrap
from ptxstress.reports.text_finding import finding_lines
from ptxstress.reports.text_result import render


def verdict_line(result: Result) -> str:
    if result.error:
        return safe(f"{phrases.verdict_words(result)}: {result.error}")
    return safe(f"{phrases.verdict_words(result)} {phrases.verdict_subject(result)}")


def whole(result: Result) -> str:
    """The report of ``ptxstress run``, after one line for pytest's short summary."""
    return click.unstyle(f"{verdict_line(result)}\n\n{render(result)}").rstrip()


def of_findings(result: Result, findings: list[Finding]) -> str:
    """Each finding with its bundle, then the verdict."""
    verdict = [verdict_line(result), *wrap(phrases.headline(result), hang=2)]
    return click.unstyle(paragraphs(*map(finding_lines, findings), verdict)).rstrip()
