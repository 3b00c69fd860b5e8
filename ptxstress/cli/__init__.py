"""The command line: options in, report out. Each command imports its job only when it runs."""

import atexit
import gc
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from ptxstress.model.errors import PtxstressError, require_linux

_COMMANDS = (
    "run",
    "exec",
    "compare",
    "locate",
    "replay",
    "reduce",
    "hazards",
    "validate",
    "diff",
    "capture",
    "toolchain",
)
_PORTABLE = ("validate", "diff")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click suggests only among commands that are already imported.
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0], _COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        is_portable = args[0] in _PORTABLE or not {"-h", "--help"}.isdisjoint(args)
        if args[0] in _COMMANDS and not is_portable:
            require_linux(f"ptxstress {args[0]}")
        return super().resolve_command(ctx, args)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Python would exit with 1 on an exception, which a script would take for a race."""
        atexit.register(gc.freeze)  # spares the exit a search for garbage in every library
        try:
            return super().main(*args, **kwargs)
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            message = f"{error.strerror or error}{place}"
        except Exception:
            import traceback

            traceback.print_exc()
            message = "this is a bug in ptxstress, and says nothing of the toolchain"
        from ptxstress.cli.output import complain

        complain(f"error: {message}")
        with suppress(OSError):  # or Python would try once more as it exits, and change the code
            sys.stdout.close()
        sys.exit(2)

    def invoke(self, ctx: click.Context) -> Any:
        # A CI job that times out sends SIGTERM, and deserves its partial results too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except PtxstressError as error:
            message, code = f"error: {error}", 2
        except (EOFError, BrokenPipeError) as error:  # click would exit with 1, which means a race
            message, code = f"error: {error!r}", 2
        except KeyboardInterrupt:
            message, code = "interrupted", 130
        from ptxstress.cli.output import complain

        complain(message)
        raise click.exceptions.Exit(code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ptxstress", message="%(package)s %(version)s")
def main() -> None:
    """Stress-test PTX generation for thread safety.

    Does your build need a global compile lock, which LLVM is safe at what parallelism, and where
    is the race?

    \b
    Exit codes: 0 no race found, 1 a race or leak, 2 could not run,
    3 inconclusive, 130 interrupted.
    """
