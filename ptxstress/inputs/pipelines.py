"""Reads and writes the file in which ``capture`` notes a script's explicit compiles."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from ptxstress.injected.jits import JITS
from ptxstress.inputs import files, ledger, text
from ptxstress.inputs.veil import Veil, with_home
from ptxstress.model.errors import InputError
from ptxstress.model.pipeline import MANIFEST, Pipeline


def find(paths: files.PathList) -> Path | None:
    """The manifest, if ``paths`` is a single path to it or to its folder; otherwise None."""
    if len(paths) != 1:
        return None
    path = Path(paths[0]) if Path(paths[0]).name == MANIFEST else Path(paths[0], MANIFEST)
    return path if os.path.isfile(path) else None  # noqa: PTH113 - Path raises on a long name


def encode(pipeline: Pipeline) -> bytes:
    """The manifest as JSON with secrets hidden. The original is saved in the user's ledger."""
    veil = Veil.of_commands(script.arguments for script in pipeline.scripts)
    shown, whole = (json.dumps(asdict(p), indent=1) for p in (veil.over(pipeline), pipeline))
    ledger.enter(shown, {MANIFEST: whole.encode()})
    return shown.encode()


def read(path: Path) -> tuple[Pipeline, bool]:
    """The pipeline, and whether this user captured it. Raises InputError."""
    import msgspec

    try:
        shown = text.decode(files.read(path))
        kept = ledger.look_up(shown)
        pipeline = msgspec.json.decode(kept[MANIFEST] if kept else shown, type=Pipeline)
    except (files.Unusable, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not as `ptxstress capture` wrote it: {error}") from None
    jits = {call.jit for script in pipeline.scripts for call in script.calls.values()}
    if pipeline.schema_version != Pipeline.schema_version or not jits <= JITS.keys():
        raise InputError(f"{path} is from a newer release; upgrade ptxstress, or capture again")
    return (pipeline, True) if kept else (with_home(pipeline), False)
