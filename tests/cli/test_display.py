from types import SimpleNamespace

from ptxstress.cli import display


def test_without_a_terminal_progress_is_a_line_now_and_then(monkeypatch, capsys):
    clock = iter([0, 29, 31, 60, 62])
    monkeypatch.setattr(display, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with display.progress() as show:
        for done in (1, 2, 3):
            show("forcing schedules", done, 8)
        show("reducing", 0, None)
    assert capsys.readouterr() == ("", "after 31 s: forcing schedules, 25%\nafter 62 s: reducing\n")
