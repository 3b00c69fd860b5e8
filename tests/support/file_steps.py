"""As a program: takes steps on files, given in JSON, and prints what comes of each."""

import json
import os
import shutil
import stat
import sys
from pathlib import Path


def _append(path, _):
    with Path(path).open("a") as file:
        file.write("+")


def _through_a_descriptor(path, other):
    folder = os.open(Path(path).parent, os.O_RDONLY)
    os.close(os.open(Path(other).name, os.O_CREAT | os.O_EXCL, dir_fd=folder))


def _enter(path, _):
    start = Path.cwd()
    os.chdir(path)
    found = str(Path.cwd()), sorted(each.name for each in Path().iterdir())
    os.chdir(start)
    return found


STEPS = {
    "read": lambda path, _: Path(path).read_text(),
    "write": lambda path, other: Path(path).write_text(other),
    "append": _append,
    "create": _through_a_descriptor,
    "list": lambda path, _: sorted((e.name, e.is_dir(), e.is_symlink()) for e in os.scandir(path)),
    "type": lambda path, _: (stat.S_IFMT(Path(path).lstat().st_mode), Path(path).exists()),
    "mkdir": lambda path, _: Path(path).mkdir(),
    "rmdir": lambda path, _: Path(path).rmdir(),
    "remove": lambda path, _: Path(path).unlink(),
    "rmtree": lambda path, _: shutil.rmtree(path),
    "rename": os.rename,
    "link": os.link,
    "symlink": os.symlink,
    "resolve": lambda path, _: os.path.realpath(path),
    "touch": lambda path, _: os.utime(path),
    "truncate": lambda path, _: os.truncate(path, 1),
    "enter": _enter,
}

if __name__ == "__main__":
    ending = [("read", str(path), "") for path in ("a", "d/b", "d/e/c", "new")]
    for name, *paths in [*json.loads(sys.argv[1]), *ending, ("list", ".", ""), ("list", "d", "")]:
        try:
            print(name, paths, STEPS[name](*paths))
        except OSError as error:
            # Where a call is wrong in two ways, either error is right.
            print(name, paths, "fails" if name in ("rename", "link") else error.errno)
