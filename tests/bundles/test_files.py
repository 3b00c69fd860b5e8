import json
import shutil
from dataclasses import replace

import pytest

from ptxstress.bundles.bundle import narrowed
from ptxstress.bundles.files import checksum, to_files
from ptxstress.bundles.reader import protect, read
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.module import Module
from ptxstress.model.schedule import Compile, Place, Preemption, Published, Schedule, Variable
from ptxstress.model.settings import CompileOptions
from ptxstress.model.trial import Step, Trial
from tests.support import bundles
from tests.support.bundles import V1
from tests.support.cli import CORPUS


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(V1, tmp_path / "bundle")


def elaborate():
    sample = read(V1)
    steps = (Step(2, "abandon", "default<O2>", ("-nvptx-short-ptr",), stall=7), Step(0))
    return replace(
        sample,
        options=CompileOptions("sm_60", "+ptx63", 3, "default<O1>", ("-a=1",)),
        timeout=2.5,
        modules=(
            *sample.modules,
            Module("../\x1b[2J \udcff.ll", b"; \xff\n", probe=True),
            bundles.file(CORPUS / "clang-by-value.bc"),
        ),
        observation=replace(sample.observation, message="é", stderr="heap\n", in_flight=(0, 2)),
        trial=Trial((steps, (Step(1),)), 6, None, 2, 3, "global", "context", 3, 1, True),
        schedule=Schedule(
            Compile(2, 1),
            Compile(0),
            (Compile(1, 1), Compile(2, 2)),
            (Preemption(Place("a.so", 9), Place("b.so", 3), 2, "within", 4096),),
            afterwards=(1, 0),
            published=(Published(4096, 8, 1),),
            variable=Variable(Place("a.so", 16), 4),
        ),
    )


def test_a_bundle_reads_back_as_it_was(tmp_path):
    bundle = replace(elaborate(), summary="a \udcff b", is_own=True)
    assert read(bundles.save(bundle, tmp_path)) == bundle


def test_every_file_has_a_plain_name_and_a_checksum():
    files = to_files(elaborate())[0]
    manifest = json.loads(files.pop("bundle.json"))
    assert manifest["schema_version"] == 1
    assert manifest["files"] == {name: checksum(content) for name, content in files.items()}
    assert set(files) == {
        "README.txt",
        "baseline.ptx",
        "diagnostics.txt",
        "module.ll",
        "others/01--2J-.ll",
        "others/02-clang-by-value.bc",
        "output.diff",
        "output.ptx",
        "reproduce.c",
        "stderr.txt",
    }


def test_default_settings_are_spelt_out():
    options = json.loads(to_files(read(V1))[0]["bundle.json"])["options"]
    assert (options["cpu"], options["opt"]) == ("sm_70", 2)


@pytest.mark.parametrize(("kind", "expected"), [("libllvm", None), ("triton", "sm_70")])
def test_a_target_stays_set_unless_it_is_the_toolchains_default(tmp_path, kind, expected):
    sample = read(V1)
    toolchain = replace(sample.toolchain, kind=kind)
    bundle = replace(sample, toolchain=toolchain, options=CompileOptions("sm_70"))
    assert read(bundles.save(bundle, tmp_path)).options.cpu == expected


def test_the_diff_and_diagnostics_give_real_line_numbers():
    files = {name: content.decode().splitlines() for name, content in to_files(read(V1))[0].items()}
    _, _, header, first, *_ = files["output.diff"]
    start = int(header.split()[2].split(",")[0])
    assert files["output.ptx"][start - 1] == first[1:]
    _, line, _, message = files["diagnostics.txt"][0].split(":")
    assert message.split("'")[1] in files["output.ptx"][int(line) - 1]


def test_the_readme_cannot_steer_a_terminal():
    sample = read(V1)
    toolchain = replace(sample.toolchain, spec="\x1b]0;x\x07", library="/a b/$(id)\n.so")
    readme = to_files(replace(sample, summary="\x1b[2J", toolchain=toolchain))[0]["README.txt"]
    assert b"\x1b" not in readme
    assert b"./reproduce '/a b/$(id)\\x0a.so'" in readme


def test_the_readme_says_that_a_race_between_processes_needs_several_reproducers():
    sample = read(V1)
    for processes in (1, 3):
        bundle = replace(sample, trial=replace(sample.trial, processes=processes))
        readme = to_files(bundle)[0]["README.txt"]
        assert (b"processes at once, so start that many" in readme) == (processes > 1)


def test_narrowing_renumbers_everything():
    bundle = narrowed(elaborate(), {0, 2})
    assert [module.path for module in bundle.modules] == ["indirect-calls.ll", "clang-by-value.bc"]
    assert [[step.module for step in tier] for tier in bundle.trial.deck] == [[1, 0]]
    assert (bundle.schedule.first, bundle.schedule.warm_up) == (Compile(1, 1), (Compile(1, 2),))
    assert bundle.schedule.afterwards == (0,)
    assert bundle.observation.in_flight == (0, 1)


def test_version_1_still_opens():
    bundle = read(V1)
    assert (bundle.kind, bundle.toolchain.llvm_version) == ("unknown-prototype", "9.0.1")
    assert (bundle.trial.threads, bundle.trial.deck) == (16, ((Step(0),),))
    assert bundle.schedule.variable == Variable(Place("libLLVM-9.so", 81800160), 4)
    assert bundle.schedule.preemptions == (Preemption(None, hit=2, moment="after"),)
    assert 0 < bundle.failures < bundle.compiles
    assert ".callprototype" in bundle.baseline
    assert read(V1 / "bundle.json") == bundle


def test_crlf_a_byte_order_mark_new_keys_and_extra_files_do_no_harm(folder):
    change(folder, "added_later", [1])
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    manifest = folder / "bundle.json"
    manifest.write_text(manifest.read_text(), encoding="utf-16")
    (folder / "notes.txt").write_text("mine")
    assert read(folder) == read(V1)


def change(folder, key, value):
    place = document = json.loads((folder / "bundle.json").read_text())
    *parents, last = (int(part) if part.isdecimal() else part for part in key.split("."))
    for parent in parents:
        place = place[parent]
    place[last] = value
    (folder / "bundle.json").write_text(json.dumps(document))


def complaint(folder):
    with pytest.raises(InputError) as raised:
        read(folder)
    assert str(folder) in str(raised.value)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("schema_version", 2, "newer release"),
        ("schema_version", "1", "schema_version"),
        ("schema_version", True, "schema_version"),
        ("kind", None, "Expected `str`, got `null` - at `kind`"),
        ("modules", [], "lists no module"),
        ("modules.0.file", "../module.ll", "not the name of a file inside"),
        ("modules.0.file", "/module.ll", "not the name of a file inside"),
        ("modules.0.file", "other.ll", "other.ll has no checksum"),
        ("files", {"baseline.ptx": "0", "module.ll": "0", "a/../../b": "0"}, "not the name"),
        ("toolchain.kind", "gcc", "toolchain.kind"),
        ("toolchain.kind", None, "names no toolchain"),
        ("toolchain.library", "a\0b", "cannot be passed"),
        ("options.features", "\ud800", "cannot be passed"),
        ("fault.outcome", "identical", "records no fault"),
        ("fault.in_flight", [1], "module's number"),
        ("options.opt", 9, "--opt"),
        ("validators", ["magic"], "magic"),
        ("timeout", float("nan"), "timeout"),
        ("rate.failures", 10**9, "rate.failures"),
        ("rate.compiles", -1, "rate.compiles"),
        ("trial.deck", [[]], "compiles nothing"),
        ("trial.deck", [[0, -1]], "module's number"),
        ("trial.deck", [["0"]], "trial.deck[0][0]"),
        ("trial.deck", 3, "trial.deck"),
        ("trial.threads", 10**6, "trial.threads"),
        ("trial.processes", 200, "trial.threads × trial.processes"),
        ("trial.count", 10**30, "trial.count"),
        ("trial.batch", 0, "trial.batch"),
        ("trial.cold", True, "batch"),
        ("schedule.second", 5, "module's number"),
        ("schedule.access", 0, ">= 1 - at `schedule.preemptions[0].hit`"),
    ],
)
def test_a_manifest_that_cannot_be_is_refused(folder, key, value, words):
    change(folder, key, value)
    assert words in complaint(folder)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("holds_first_thread", True, "is not for a program"),
        ("second", [0, 1], "both compiles on one thread"),
        ("second", [0, 0, -1], "schedule.second"),
        ("second", [0, 0, 10**30], "schedule.second"),
    ],
)
def test_a_schedule_that_cannot_be_is_refused(tmp_path, key, value, words):
    folder = bundles.save(elaborate(), tmp_path)
    change(folder, f"schedule.{key}", value)
    assert words in complaint(folder)


@pytest.mark.parametrize("text", ["", "{", "[]", "[" * 100_000, "\0\xff"])
def test_a_manifest_that_is_no_json_object_is_refused(folder, text):
    (folder / "bundle.json").write_text(text)
    assert "is damaged: bundle.json" in complaint(folder)


def test_a_missing_or_altered_file_is_named(folder):
    (folder / "output.ptx").unlink()
    assert complaint(folder).endswith("output.ptx is missing")
    (folder / "module.ll").write_text("; edited\n")
    assert "module.ll has been altered" in complaint(folder)


def test_what_is_no_bundle_is_told_apart(folder):
    assert "no such folder" in complaint(folder / "absent")
    assert "a bundle is a folder" in complaint(folder / "module.ll")
    assert complaint(folder.parent).endswith(f"it holds {folder}")
    (folder / "bundle.json").unlink()
    assert "it has no bundle.json" in complaint(folder)


def test_its_files_are_protected_under_any_name(folder, tmp_path):
    (link := tmp_path / "link.ll").symlink_to(folder / "module.ll")
    protect(folder, [str(folder / "reduced.ll")])
    for name in (link, folder / ".." / "bundle" / "bundle.json"):
        with pytest.raises(UsageError, match="is a file of the bundle"):
            protect(folder, [str(name)])


@pytest.mark.parametrize(
    ("key", "value", "keeps_its_variable"),
    [("place", 1, False), ("onward", {"pointer": 0, "displacement": 8, "size": 4}, True)],
)
def test_a_released_schedule_on_the_heap_keeps_its_compiles(folder, key, value, keeps_its_variable):
    exact = read(folder).schedule
    change(folder, f"schedule.{key}", value)
    variable = exact.variable if keeps_its_variable else None
    assert read(folder).schedule == replace(exact, preemptions=(), variable=variable)
