"""The words for each kind of failure."""

_WORDS = {
    "different": "valid but different PTX",
    "invalid-ptx": "invalid PTX",
    "rejected": "the module was rejected",
    "crashed": "a crash",
    "hung": "a hang",
    "stderr-flood": "a flood of stderr",
    "out-of-memory": "memory ran out",
    "killed": "the worker was killed",
    "missing-file": "a missing file",
    "extra-file": "an invalid extra file",
}


def words(kind: str) -> str:
    """A kind of failure as the subject of a sentence."""
    return _WORDS.get(kind, kind.replace("-", " "))
