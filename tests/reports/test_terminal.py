import subprocess

import click
from hypothesis import given
from hypothesis import strategies as st

from ptxstress.reports.terminal import paint, quoted, safe, table, wrap


@given(st.text())
def test_no_text_can_steer_a_terminal(text):
    assert safe(text).isprintable()
    assert all(line.isprintable() for line in wrap(text))


def test_ordinary_text_is_left_alone():
    assert safe("données/[bold]×.ll") == "données/[bold]×.ll"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=12))
def test_a_quoted_path_comes_out_of_a_shell_as_it_went_in(name):
    word = quoted(f"out/{name}")
    assert word.isprintable()
    printed = subprocess.run(["bash", "-c", f"printf %s {word}"], capture_output=True, check=True)
    assert printed.stdout == f"out/{name}".encode()


def test_a_table_too_wide_for_the_terminal_goes_on_below(monkeypatch):
    header, rows = ["name", "first", "second", "third"], [["a", "1", "2", "3"]]
    monkeypatch.setenv("COLUMNS", "19")
    assert list(map(click.unstyle, table(header, rows))) == [
        "name  first  second",
        "a         1       2",
        "",
        "name  third",
        "a         3",
    ]
    monkeypatch.setenv("COLUMNS", "26")
    assert len(table(header, rows)) == 2


def test_a_table_aligns_painted_and_wide_cells_and_reads_no_markup():
    lines = table(["name", "n"], [["核心[b]:x:", paint("10", "red")], ["a", ""]])
    assert list(map(click.unstyle, lines)) == ["name         n", "核心[b]:x:  10", "a"]
    assert lines[1].endswith(paint("10", "red"))
