"""Fills the templates of the generated sources."""

from pathlib import Path

import jinja2

_FOLDER = Path(__file__).with_name("templates")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def render(file_name: str, **values: object) -> str:
    """Every template is also given the ``head`` and the ``tail`` of the PTX."""
    head, tail = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("head.ptx", "tail.ptx"))
    return _TEMPLATES.get_template(f"{file_name}.jinja").render(values, head=head, tail=tail)
