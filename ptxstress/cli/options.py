"""The options that several commands share, and the settings that they add up to."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ptxstress.model import settings as known
from ptxstress.model.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

if TYPE_CHECKING:
    _ParamType = click.ParamType[Any]
else:  # older releases of click take no type argument
    _ParamType = click.ParamType


class CommaList(_ParamType):
    """``2,4,16`` as a tuple."""

    name = "list"

    def __init__(self, item: _ParamType) -> None:
        self._item = item

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Any, ...]:
        items = value if isinstance(value, tuple | list) else str(value).split(",")
        return tuple(self._item.convert(str(item).strip(), param, ctx) for item in items)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that adds several options, in the order given."""

    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _repeatable(
    flag: str, name: str, choices: tuple[str, ...], text: str, **more: Any
) -> Callable[[F], F]:
    help_text = f"{text}; repeatable: {', '.join(choices)}."
    return click.option(flag, name, multiple=True, metavar="NAME", help=help_text, **more)


def _note_hazards(ctx: click.Context, _: click.Parameter, names: tuple[str, ...]) -> object:
    """A gate that can never close must not pass for one. A settings file may serve both."""
    if idle := [name for name in names if name in known.HAZARDS]:
        from ptxstress.cli.output import complain

        complain(
            f"warning: {ctx.command.name} does not measure {', '.join(idle)}, so it cannot fail on"
            " that; use `ptxstress hazards`"
        )
    return names


def report(flag: str, text: str) -> Callable[[F], F]:
    """An option that names a report file. Its parameter is ``FLAG_file``."""
    return click.option(f"--{flag}", f"{flag}_file", metavar="FILE", help=text)


paths = click.argument("paths", nargs=-1, metavar="[PATH]...")
llvm = click.option(
    "--llvm",
    default="llvmlite",
    metavar="SPEC",
    help="The toolchain: llvmlite (the default), llvmlite==0.36.0, an LLVM version such as 14, "
    "a library file, a prefix, nvvm, or package.module:function.",
)
threads = click.option(
    "--threads",
    type=CommaList(click.INT),
    metavar="N",
    help=f"Threads in one process (default {known.DEFAULT_THREADS}); a list makes a sweep.",
)
processes = click.option(
    "--processes", type=int, metavar="N", help="Workers in processes mode (default: the cores)."
)
compiles = click.option("--compiles", type=int, metavar="N", help="Compiles for each mode.")
time = click.option("--time", type=float, metavar="SECONDS", help="Wall time for each toolchain.")
mode = _repeatable("--mode", "modes", known.MODES, "Run only this mode")
cpu = click.option("--cpu", metavar="CPU", help=f"The target (default {known.DEFAULT_CPU}).")
opt = click.option(
    "--opt", type=int, metavar="0..3", help=f"Code generation level (default {known.DEFAULT_OPT})."
)
compiler_flags = together(
    click.option("--features", metavar="LIST", help="Target features, such as +ptx70."),
    click.option("--passes", metavar="PIPELINE", help="Optimise first, as with 'default<O2>'."),
    click.option(
        "--llvm-option",
        "llvm_options",
        multiple=True,
        metavar="OPT",
        help="An option for LLVM, such as -nvptx-short-ptr; repeatable.",
    ),
)
validator = _repeatable(
    "--validator", "validators", known.VALIDATORS, "Check with this, not the defaults"
)
timeout = click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="For one compile (default: 30 times its serial time, at least 10).",
)
seed = click.option("--seed", type=int, metavar="N", help="Fixes the order of work.")
no_probes = click.option("--no-probes/--probes", help="Leave out the built-in modules.")
no_audit = click.option("--no-audit/--audit", help="Only stress, with no tracing.")
fail_on = _repeatable(
    "--fail-on", "fail_on", known.WARNINGS, "Exit with 1 on this warning", callback=_note_hazards
)
out = click.option("--out", metavar="DIR", help="Where bundles go (default ptxstress-out).")
json = report("json", "Write JSON; with '-', to stdout, and the text to stderr.")
result_reports = together(
    json,
    report("junit", "Write JUnit XML, with one case for each module."),
    report("html", "Write one self-contained page."),
)
dot = report("dot", "Write the graph of findings, modules and variables, for Graphviz.")


def stress(cpu: Callable[[Any], Any] = cpu, opt: Callable[[Any], Any] = opt) -> Callable[[F], F]:
    """The options of ``run`` and ``compare``, which takes lists for the two named."""
    return together(
        threads,
        processes,
        compiles,
        time,
        mode,
        cpu,
        opt,
        compiler_flags,
        validator,
        timeout,
        seed,
        no_probes,
        no_audit,
        fail_on,
        out,
        result_reports,
    )


def take_reports(values: dict[str, Any]) -> dict[str, str]:
    """Remove the report options from ``values``, and return the files asked for by format."""
    names = [name for name in values if name.endswith("_file")]
    files = {name.removesuffix("_file"): values.pop(name) for name in names}
    return {format_: file for format_, file in files.items() if file is not None}


def to_settings(values: dict[str, Any]) -> Settings:
    """The settings for the values of the options above. Those not given keep their defaults."""
    given = {name: value for name, value in values.items() if value is not None}
    given["probes"] = not given.pop("no_probes", False)
    given["audit"] = not given.pop("no_audit", False)
    return Settings(**given)
