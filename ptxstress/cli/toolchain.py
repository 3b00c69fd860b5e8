"""``ptxstress toolchain``: manage the cache of downloaded toolchains."""

import click


@click.group("toolchain")
def command() -> None:
    """Manage the cache of downloaded toolchains."""


@command.command("list")
def list_cached() -> None:
    """Show the toolchains in the cache."""
    from ptxstress.cli.output import say
    from ptxstress.toolchains import cache

    entries = cache.entries()
    if not entries:
        say(f"No toolchains in {cache.root().parent}; `ptxstress toolchain add 14` downloads one.")
    width = max((len(entry.release.spec) for entry in entries), default=0)
    for entry in entries:
        size = f"{entry.disk_size() / 1e6:4.0f} MB"
        say(f"{entry.release.spec:{width}}  {size}  {entry.library}")


@command.command()
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
def add(specs: tuple[str, ...]) -> None:
    """Download toolchains for later use offline.

    SPEC is a version of LLVM (9, 14.0.6), a range (8..23) or llvmlite==VERSION.
    """
    from ptxstress.cli.display import progress as show_progress
    from ptxstress.cli.output import say
    from ptxstress.toolchains.resolve import resolve
    from ptxstress.toolchains.specs import expand, parse_release

    for spec in [spec for text in specs for spec in expand(text)]:
        with show_progress() as progress:
            toolchain = resolve(spec, progress)
        state = "is in the cache" if parse_release(spec) else "needs no download"
        place = f": {toolchain.library}" if toolchain.library else ""
        say(f"{spec} {state}{place}")


@command.command()
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
def remove(specs: tuple[str, ...]) -> None:
    """Delete toolchains from the cache.

    A partial version such as 14 deletes every cached 14.x.
    """
    from ptxstress.cli.output import say
    from ptxstress.toolchains import cache
    from ptxstress.toolchains.specs import expand

    for removed in cache.remove([spec for text in specs for spec in expand(text)]):
        say(f"Removed {removed.spec}")
