"""PTX that every JIT must judge alike."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from ptxstress.validators.ptxas import Ptxas

SAMPLES = Path(__file__).parents[1] / "samples"
GOOD = (SAMPLES / "llvm9-serial.ptx").read_text()
RACED = (SAMPLES / "llvm9-raced.ptx").read_text()
MISJUDGED = {path.stem: path.read_text() for path in SAMPLES.glob("misjudged/*.ptx")}
HEADER = ".version 7.0\n.target sm_70\n.address_size 64\n"

VALID = {
    "llvm 9": GOOD,
    "llvm 22": (SAMPLES / "llvm22-serial.ptx").read_text(),
    "llvm 23": (SAMPLES / "llvm23-serial.ptx").read_text(),
    "function of the driver": HEADER + ".extern .func free(.param .b64 p);\n"
    ".entry k() { .param .b64 p; call free, (p); }",
    "unused external symbols": HEADER + ".extern .func f(); .extern .global .u32 v; .entry k() {}",
    "dynamic shared memory": HEADER
    + ".extern .shared .u32 v[]; .entry k() { st.shared.u32 [v], 1; }",
    "odd comments": '/* " */' + GOOD + "// ??/ \\",
    "spilling": MISJUDGED["spilling"],
    "CRLF and a NUL": GOOD.replace("\n", "\r\n") + "\0",
    "line marks": '# 1 "k.ptx"\n' + GOOD,
    "one line": HEADER.replace("\n", " ") + '.file 1 "a\\\\b%0??/.cu" .entry k() { ret; }',
    "retired target": GOOD.replace("sm_70", "sm_30"),
}

_GREEDY = ".entry k() { .shared .b8 t[60000]; st.volatile.shared.b8 [t], 1; %s }"

# The code after the header. Each needs `far`, which is declared on line 4.
UNRESOLVED = {
    "function": ".extern .func far();\n.entry k() { call far; }",
    "with no kernel": ".extern .func far();\n.visible .func g() { call far; }",
    "variable": ".extern .global .u32 far;\n.entry k() { st.global.u32 [far], 1; }",
}

# The code after the header, and the line and the kind of its first error.
INVALID = {
    "prototype": (".entry k() { .reg .b64 r;\n call r, shape; }", 5, "unknown-prototype"),
    "label": (".entry k() {\n\n bra prototype_1; }", 6, "unknown-symbol"),
    "initialiser": (".global .u64 t = nowhere;", 4, "unknown-symbol"),
    "twice": ("/* a\n b */ .global .u32 a;\n.global .u32 a;", 6, "duplicate-symbol"),
    "count": (".func f(.param .b32 a) { ret; }\n.entry k() { call f; }", 5, "call-mismatch"),
    "size": (
        ".func f(.param .b32 a) { ret; }\n.entry k() { .param .b64 p; call f, (p); }",
        5,
        "call-mismatch",
    ),
    "instruction": (".entry k() { frobnicate; }", 4, "invalid-ptx"),
    "truncated": (".entry k() {\n ret;", 5, "invalid-ptx"),
    "accent": ("\n.global .u32 é;", 5, "invalid-ptx"),
    "accent in a comment": (".entry k() {\n // café\n ret; }", 5, "invalid-ptx"),
    "shared memory": (_GREEDY % "", None, "invalid-ptx"),
    "shared memory beside an external function": (
        ".extern .func f();" + _GREEDY % "call f;",
        None,
        "invalid-ptx",
    ),
    "function with no body": (".func f();\n.entry k() { call f; }", None, "unknown-symbol"),
    "no line": ('.pragma "unheard of";\n.entry k() { ret; }', None, "invalid-ptx"),
}


PTXAS = Path(distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas"))
"""That of the development install, whatever toolkit the machine has."""


@cache
def wheel_ptxas():
    return Ptxas(PTXAS)


def errors(diagnostics):
    return [(d.line, d.kind) for d in diagnostics if d.severity == "error"]


def reason_not_checked(diagnostics):
    (note,) = diagnostics
    assert (note.severity, note.kind, note.line) == ("note", "not-checked", None)
    return note.message
