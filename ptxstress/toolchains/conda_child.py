"""The process that solves and installs libLLVM with py-rattler.

It reads one JSON request from stdin and writes JSON lines: any number with ``progress``, then one
with ``installed``, ``versions`` (those that exist instead) or ``error``. It ends as soon as stdin
closes, so it never outlives its parent.
"""

import asyncio
import json
import os
import re
import select
import sys
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import rattler

from ptxstress.toolchains import cache
from ptxstress.toolchains.specs import Release

_TIMEOUT_SECONDS = 1800
_ATTEMPTS = 3
_REPORT_SECONDS = 0.05
_ARRIVED = threading.Event()
_IS_FINAL = re.compile(r"No space left|certificate|Connection refused|dns error")
_LIBLLVM = re.compile(r"libllvm([0-9]+)")


class _Reporter(rattler.InstallerReporter):
    """Adds up the bytes of downloads that run side by side."""

    def __init__(self, step: str, total: int) -> None:
        self._step = step
        self._total = total
        self._done: dict[int, int] = {}
        self._next_report = 0.0

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        _ARRIVED.set()
        self._done[download_idx] = progress
        if progress == total or time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _REPORT_SECONDS
            _send({"progress": [self._step, sum(self._done.values()), self._total or None]})


async def _install(request: dict[str, Any], uses_shards: bool) -> dict[str, Any]:
    wanted = Release("llvm", request["version"])
    config = rattler.Config.load_from_default_locations("pixi")
    if not request["verify"]:
        config.set("tls-no-verify", "true")
    client = rattler.Client.from_config(config, max_retries=2, timeout=_TIMEOUT_SECONDS)
    gateway = rattler.Gateway(
        cache_dir=Path(request["index"]),
        client=client,
        default_config=rattler.SourceConfig(sharded_enabled=uses_shards),
    )
    channels = [request["channel"]]
    platforms = [rattler.Subdir.current(), rattler.Subdir("noarch")]

    async def published(name: str) -> list[rattler.RepoDataRecord]:
        spec = rattler.MatchSpec(name, exact_names_only=False)
        result = await gateway.query(channels, platforms, [spec], recursive=False)
        return [record for records in result for record in records]

    name = f"libllvm{wanted.numbers[0]}"
    versions = {str(record.version) for record in await published(name)}
    if not versions:
        names = (_LIBLLVM.fullmatch(r.name.normalized) for r in await published("libllvm*"))
        return {"versions": sorted({name[1] for name in names if name})}
    if not any(wanted.admits(Release("llvm", version)) for version in versions):
        return {"versions": sorted(versions)}

    records = await rattler.solve(
        channels,
        [f"{name} {wanted.version}.*"],
        gateway=gateway,
        platforms=platforms,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    _ARRIVED.set()
    version = next(str(record.version) for record in records if record.name.normalized == name)
    step, total = f"downloading LLVM {version}", sum(record.size or 0 for record in records)
    await rattler.install(
        records,
        request["prefix"],
        cache_dir=Path(request["packages"]),
        client=client,
        execute_link_scripts=False,
        reporter=_Reporter(step, total),  # type: ignore[abstract]  # the other hooks do nothing
        # Packages have their prefix written into them, and this one is about to be renamed.
        alternative_target_prefix=cache.folder_of(Release("llvm", version)),
    )
    return {"installed": version}


def _persistently(request: dict[str, Any]) -> dict[str, Any]:
    """Install, and retry on failure. Retries avoid the sharded index, which a mirror may lack."""
    for attempt in range(_ATTEMPTS):
        try:
            return asyncio.run(_install(request, uses_shards=not attempt))
        except Exception as error:  # rattler's errors share no base class
            root_cause = str(error).rpartition("Caused by:")[2] or type(error).__name__
            if _IS_FINAL.search(str(error)):
                break
    return {"error": root_cause}


def _use_proxy_of(channel: str, proxies: dict[str, str]) -> None:
    url = urlsplit(rattler.Channel(channel).base_url)
    for host in (url.hostname, f"{url.hostname}:{url.port}"):
        if (proxy := proxies.get(f"{url.scheme}://{host}")) is not None:
            for name in (f"{url.scheme}_proxy", f"{url.scheme.upper()}_PROXY"):
                os.environ[name] = proxy


def _send(message: dict[str, Any]) -> None:
    os.write(sys.stdout.fileno(), json.dumps(message).encode() + b"\n")


def _watch(patience: float) -> None:
    """End the process when the parent has gone, or when nothing has arrived for too long."""
    while not select.select([sys.stdin], [], [], patience)[0]:
        if not _ARRIVED.is_set():
            _send({"error": f"nothing arrived for {patience:g} seconds"})
            break
        _ARRIVED.clear()
    os._exit(1)


def main() -> None:
    request = json.loads(sys.stdin.readline())
    threading.Thread(target=_watch, args=(request["patience"],), daemon=True).start()
    _use_proxy_of(request["channel"], request["proxies"])
    _send(_persistently(request))
    os._exit(0)


if __name__ == "__main__":
    main()
