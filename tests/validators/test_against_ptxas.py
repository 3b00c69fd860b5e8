"""The corpus's PTX, changed in many small ways, gets the same answer from us as from ptxas."""

import random
import re
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from ptxstress.model.diagnostics import UNRESOLVED, errors, is_checked
from ptxstress.ptx.baseline import Baseline
from ptxstress.trials.checker import Checker
from tests.support.jit_cases import PTXAS
from tests.support.ptx_samples import compiled

CORPUS = Path(__file__).parents[2] / "corpus"
LARGEST = 12_000
"""In bytes of IR. ptxas takes seconds for each of the few larger modules."""

# A pattern, and what one of its matches may become.
CHANGES = [
    (r"(?m)^[^\n]*\S[^\n]*\n", ["", r"\g<0>\g<0>"]),
    (r"[;,{}()\[\]]", ["", r"\g<0>\g<0>"]),
    (r"\.[bsuf](16|32|64)\b", [".b32", ".u64", ".f32", ".s16", ".u3", ".pred"]),
    (r"%[a-z]+\d+", ["%r1", "%rd1", "%p1", "%r9999", "%tid.x", "7"]),
    (r"(?<![\w.%$])\d+\b", ["0", "3", "-1", "1025", "65537"]),
    (r"(?m)^\s*(\.visible |\.weak )?\.(shared|const|local|global)\b[^\n\[]*\[", [r"\g<0>7000"]),
    (r"\.(global|shared|const|local|param)\b", [".global", ".shared", ".const", ".local"]),
    (r"\.(visible|extern|weak) ", ["", ".visible ", ".extern ", ".weak ", ".common "]),
    (r"\.(entry|func)\b", [".entry", ".func"]),
    (r"(?<![\w$%.])[A-Za-z_$][\w$]{3,}(?=[\s,;:(\[\]+])", [r"\g<0>x", r"\g<0>1"]),
    (r"//", ["// é", "/*", "/", "//\t", "// \x7f"]),
    (r"\.version 7\.0", [".version 5.0", ".version 6.0", ".version 8.0"]),
    (r"(?m)^\)\n(?=\{)", [r") .maxntid 2048, 1, 1\n", r") .maxnreg 16\n", r") .reqntid 0\n"]),
    (r"\n\tret;", [r"\n.shared .b8 z[50000]; st.volatile.shared.b8 [z], 1;\g<0>"]),
    (r"\.address_size 64\n", [r"\g<0>.const .b8 y[66000];\n", r"\g<0>.extern .func x();\n"]),
]


@cache
def originals():
    """Full debug information needs a later PTX than ``compiled`` asks for."""
    paths = [path for path in sorted(CORPUS.glob("*.ll")) if path.stat().st_size < LARGEST]
    texts = (path.read_text() for path in paths)
    return [compiled(text) for text in texts if "DICompileUnit" not in text]


def mutants(seed, count):
    chance = random.Random(seed)
    while count:
        text, (pattern, replacements) = chance.choice(originals()), chance.choice(CHANGES)
        if matches := list(re.finditer(pattern, text)):
            match = chance.choice(matches)
            new = match.expand(chance.choice(replacements))
            line = text.count("\n", 0, match.start()) + 1
            change = f"line {line}: {match[0]!r} became {new!r}"
            yield text, text[: match.start()] + new + text[match.end() :], change
            count -= 1


def answer_of_ptxas(text, folder):
    (folder / "in.ptx").write_text(text, encoding="utf-8")
    command = [PTXAS, "-arch=sm_70", "in.ptx"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if re.search(r"Unsupported \.(version (9|\d{2,})\.|target 'sm_\d+')", ran.stderr):
        return "not checked", ran.stderr  # a later release may know it
    missing = re.search(r"Unresolved extern (?:function|variable) '(.*?)'", ran.stderr)
    if missing and re.search(rf"\.extern\b[^;]*?\s{re.escape(missing[1])}(?![\w$])", text):
        # It stops at a symbol that another file may define. Ask whether the rest is right.
        ran = subprocess.run([*command, "-ewp"], cwd=folder, capture_output=True, text=True)
        return ("invalid" if ran.returncode else "unlinked"), ran.stderr
    return ("invalid" if ran.returncode else "valid"), ran.stderr


@pytest.fixture
def checker():
    with Checker(("symbols", "calls", "nvjitlink")) as checker:
        yield checker


def our_answer(text, checker):
    found = checker.check(text)
    if errors(found):
        return "invalid", found
    if not is_checked(found):
        return "not checked", found
    return ("unlinked" if any(each.kind == UNRESOLVED for each in found) else "valid"), found


@pytest.mark.parametrize(("seed", "count"), [(1, 40), pytest.param(2, 800, marks=pytest.mark.slow)])
def test_the_same_answer_as_ptxas(seed, count, tmp_path, checker):
    answers, disagreements = Counter(), []
    for original, text, change in mutants(seed, count):
        (theirs, log), (ours, found) = answer_of_ptxas(text, tmp_path), our_answer(text, checker)
        answers[theirs] += 1
        is_excused = theirs == "invalid" and Baseline(original).classify(text) != "different"
        if ours != theirs or is_excused:
            disagreements.append(f"{change}: ptxas {theirs} {log!r}, we {ours} {found[:2]}")
    assert not disagreements, "\n".join(disagreements)
    assert min(answers["valid"], answers["invalid"]) > count // 10
