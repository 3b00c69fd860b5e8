"""Headless Chromium, found in CHROMIUM or on PATH. Run as a module, it takes a screenshot."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--allow-file-access-from-files",
)


def chromium(*arguments, dark=False):
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else _NAMES
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, f"found no {names[0]}: install Chromium, or set CHROMIUM to its path"
    flags = [*_FLAGS, f"--blink-settings=preferredColorScheme={0 if dark else 1}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # it does not start as root otherwise
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *flags, f"--user-data-dir={profile}", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ask(page, function, width=1100, dark=False):
    """What the JavaScript `function` returns for the window that shows the file `page`."""
    # In a frame, since Chromium's own window cannot be as narrow as a phone's.
    host = page.with_name("host.html")
    frame = f'<iframe src="{page.name}" style="border: 0; width: {width}px; height: 800px">'
    report = f"answer.textContent = JSON.stringify(({function})(frames[0]))"
    host.write_text(
        f'<!DOCTYPE html><meta charset="utf-8"><script>onload = () => {report}</script>'
        f'<pre id="answer"></pre>{frame}</iframe>',
        encoding="utf-8",
    )
    dump = chromium("--dump-dom", host.as_uri(), dark=dark)
    return json.loads(html.unescape(re.search('<pre id="answer">(.*?)</pre>', dump, re.S)[1]))


def screenshot(page, image, size, dark=False):
    """Save the top of `page`. The size is written as in `1100,800`."""
    address = Path(page).resolve().as_uri()
    chromium(f"--screenshot={Path(image).resolve()}", f"--window-size={size}", address, dark=dark)


if __name__ == "__main__":
    screenshot(*sys.argv[1:])
