"""Mutated PTX gets the same answer from the static validators as from the JIT."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptxstress.ptx import reader, scopes
from ptxstress.ptx.baseline import Baseline
from ptxstress.validators import calls, symbols
from tests.support.ptx_samples import VALID, jit_errors

SAMPLES = ("llvm9-serial", "llvm22-serial", "llvm23-serial", "nvrtc", "clang", "rustc")

# Faults that the static validators cover. Some are harmless in some places.
COVERED = {
    "unknown prototype": (r", prototype_\d+;", ", prototype_99;"),
    "another call's prototype": (r", prototype_\d+;", ", prototype_1;"),
    "renamed prototype": (r"prototype_\d+ :", "prototype_1 :"),
    "lost prototype": (r"prototype_\d+ :[^;]*;", ""),
    "prototype twice": (r"prototype_\d+ :[^;]*;", r"\g<0> \g<0>"),
    "longer prototype": (r"(\.callprototype[^;]* _)\);", r"\1, .param .b32 _);"),
    "wider prototype": (r"(\.callprototype[^;]*)\.b32", r"\1.b64"),
    "lost argument": (r"\(\s*param0,", "("),
    "swapped arguments": (r"\(\s*param0,\s*param1\b", "(param1, param0"),
    "lost result": (r"(call\S*) \(retval0\),", r"\1"),
    "lost declaration": (r"\.param \.b\d+\s+(param\d|retval0);", ""),
    "declaration twice": (r"\.param \.b\d+\s+param\d;", r"\g<0> \g<0>"),
    "wider argument": (r"\.param \.b32(\s+(param\d|retval0);)", r".param .b64\1"),
    "longer struct": (r"(\.b8\s+param\d\[)", r"\g<1>1"),
    "unknown callee": (r"(call\.uni \(retval0\),\s+)", r"\1x"),
    "unknown label": (r"(bra\S*\s+\$L__BB)", r"\g<1>9"),
    "lost label": (r"\$L__BB\w+:", ""),
    "label twice": (r"\$L__BB\w+:", r"\g<0> \g<0>"),
    "lost brace": (r"[{}](?= // callseq)", ""),
    "joined blocks": (r"\} // callseq \d+\n([^{}]*)\{ // callseq", r"\1 //"),
}


def static_errors(text):
    return symbols.check(text) + calls.check(text)


def mutants(fault):
    pattern, replacement = COVERED[fault]
    for name in SAMPLES:
        text = VALID[name]
        matches = list(re.finditer(pattern, text))
        for match in matches[:2] + matches[2:][-1:]:
            yield text, text[: match.start()] + match.expand(replacement) + text[match.end() :]


@pytest.mark.parametrize("fault", COVERED)
def test_covered_faults(fault):
    rejected = 0
    for original, mutant in mutants(fault):
        is_invalid = bool(jit_errors(mutant))
        assert bool(static_errors(mutant)) == is_invalid, mutant
        if is_invalid:
            rejected += 1
            assert Baseline(original).classify(mutant) == "different"
    assert rejected


@pytest.mark.parametrize("fault", COVERED)
def test_reading_calls_by_shape_changes_no_answer(fault, monkeypatch):
    texts = [mutant for _, mutant in mutants(fault)]
    by_shape = list(map(static_errors, texts))
    monkeypatch.setattr(reader, "sequence_at", lambda code, start: None)
    monkeypatch.setattr(scopes, "read", reader.read.__wrapped__)
    for module in (symbols, calls):
        monkeypatch.setattr(module, "resolve", scopes.resolve.__wrapped__)
    assert list(map(static_errors, texts)) == by_shape


@settings(max_examples=60)
@given(st.sampled_from([*SAMPLES, "unusual-layout"]), st.randoms(use_true_random=True))
def test_no_edit_is_rejected_or_excused_against_the_jit(name, random):
    lines = VALID[name].split("\n")
    source, destination = random.randrange(len(lines)), random.randrange(len(lines))
    edit = random.choice(["drop", "repeat", "move", "join"])
    if edit == "join":
        lines[source : source + 2] = [" ".join(lines[source : source + 2])]
    else:
        line = lines[source] if edit == "repeat" else lines.pop(source)
        if edit != "drop":
            lines.insert(destination, line)
    mutant = "\n".join(lines)
    if static_errors(mutant):
        assert jit_errors(mutant), mutant
    elif Baseline(VALID[name]).classify(mutant) != "different":
        assert not jit_errors(mutant), mutant
