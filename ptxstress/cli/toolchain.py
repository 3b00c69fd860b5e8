"""``ptxstress toolchain``: manage the cache of downloaded toolchains."""

import click


@click.group("toolchain")
def command() -> None:
    """Manage the cache of downloaded toolchains."""


@command.command("list")
def list_cached() -> None:
    """Show the toolchains in the cache."""
    from ptxstress.toolchains import cache

    entries = cache.entries()
    if not entries:
        folder = click.format_filename(cache.root().parent)
        click.echo(f"No toolchains in {folder}; `ptxstress toolchain add 14` downloads one.")
    width = max((len(entry.release.spec) for entry in entries), default=0)
    for entry in entries:
        size = f"{entry.disk_size() / 1e6:4.0f} MB"
        click.echo(f"{entry.release.spec:{width}}  {size}  {click.format_filename(entry.library)}")


@command.command()
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
def add(specs: tuple[str, ...]) -> None:
    """Download toolchains for later use offline.

    SPEC is a version of LLVM (9, 14.0.6), a range (8..23) or llvmlite==VERSION.
    """
    from ptxstress.cli.display import progress as show_progress
    from ptxstress.toolchains.resolve import resolve
    from ptxstress.toolchains.specs import expand, parse_release

    for spec in [spec for text in specs for spec in expand(text)]:
        with show_progress() as progress:
            toolchain = resolve(spec, progress)
        state = "is in the cache" if parse_release(spec) else "needs no download"
        place = f": {toolchain.library}" if toolchain.library else ""
        click.echo(click.format_filename(f"{spec} {state}{place}"))


@command.command()
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
def remove(specs: tuple[str, ...]) -> None:
    """Delete toolchains from the cache.

    A partial version such as 14 deletes every cached 14.x.
    """
    from ptxstress.toolchains import cache
    from ptxstress.toolchains.specs import expand

    for removed in cache.remove([spec for text in specs for spec in expand(text)]):
        click.echo(f"Removed {removed.spec}")
