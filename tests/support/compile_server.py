"""A compile function whose import starts a server, in which ``poison`` changes ``victim``."""

import subprocess

from tests.support.compilers import _lock, _name, _ptx

_SCRIPT = """
spoilt=0
while read name; do
    if [ "$name" = poison ]; then spoilt=1; fi
    if [ "$name" = victim ]; then echo $spoilt; else echo 0; fi
done
"""
_server = subprocess.Popen(
    ["sh", "-c", _SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
)


def ask(ir):
    with _lock:
        _server.stdin.write(_name(ir).encode() + b"\n")
        return _ptx(_name(ir), int(_server.stdout.readline()))
