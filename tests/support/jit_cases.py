"""PTX that every JIT must judge alike."""

from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "samples"
GOOD = (SAMPLES / "llvm9-serial.ptx").read_text()
RACED = (SAMPLES / "llvm9-raced.ptx").read_text()
HEADER = ".version 7.0\n.target sm_70\n.address_size 64\n"

VALID = {
    "llvm 9": GOOD,
    "llvm 22": (SAMPLES / "llvm22-serial.ptx").read_text(),
    "llvm 23": (SAMPLES / "llvm23-serial.ptx").read_text(),
    "external function": HEADER + ".extern .func f();\n.entry k() { call f; ret; }",
    "accents in comments": "/* é */" + GOOD + "// é ??/ \\",
    "CRLF and a NUL": GOOD.replace("\n", "\r\n") + "\0",
    "line marks": '# 1 "k.ptx"\n' + GOOD,
    "one line": HEADER.replace("\n", " ") + '.file 1 "a\\\\b%0??/.cu" .entry k() { ret; }',
    "retired target": GOOD.replace("sm_70", "sm_30"),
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
    "no line": ('.pragma "unheard of";\n.entry k() { ret; }', None, "invalid-ptx"),
}


def errors(diagnostics):
    return [(d.line, d.kind) for d in diagnostics if d.severity == "error"]


def reason_not_checked(diagnostics):
    (note,) = diagnostics
    assert (note.severity, note.kind, note.line) == ("note", "not-checked", None)
    return note.message
