"""A report replaces nothing that the user would miss."""

import pytest

from tests.support import bundles
from tests.support.cli import ptxstress


@pytest.mark.parametrize(
    ("content", "arguments"),
    [
        ('{"schema_version": 1, "scene": 2}', "exec --json mine -- true"),
        ("", "exec --json mine -- true --scene=mine"),
        ("text", "exec --html /proc/self/cwd/mine -- true"),
        ("define void @f() {}", "reduce out/0001/bundle -o mine"),
    ],
)
def test_a_file_that_is_read_or_is_no_report_is_refused(tmp_path, content, arguments):
    bundles.save(bundles.make("llvmlite", ["one"], bundles.threads(0)), tmp_path)
    (tmp_path / "mine").write_text(content)
    ran = ptxstress(*arguments.split(), cwd=tmp_path)
    assert (ran.code, "takes the name of the report to write" in ran.text) == (2, True)
    assert (tmp_path / "mine").read_text() == content
