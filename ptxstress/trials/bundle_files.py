"""A bundle as a folder of files."""

import json
from dataclasses import asdict

from ptxstress.trials.bundle import Bundle

MANIFEST = "bundle.json"


def to_files(bundle: Bundle) -> dict[str, bytes]:
    """The content of each file of the bundle, by its path inside the folder."""
    files = {f"module-{n}.ll": module.data for n, module in enumerate(bundle.modules)}
    files[MANIFEST] = json.dumps(
        {"schema_version": 1, "toolchain": asdict(bundle.toolchain)}
    ).encode()
    return files
