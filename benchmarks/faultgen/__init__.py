"""Toy compilers whose truth is known, for counting the wrong verdicts of a race detector.

A seed gives a compiler made of two correct idioms, one of them with a random slip: a lock left out
or taken late, an update that is no longer atomic, a wake-up that is forgotten. An interpreter tries
every interleaving of two compiles, so the truth owes nothing to any detector. Every program is
right when run serially, and every third seed is healthy.

    python -m benchmarks.faultgen c 1..300                  # native functions
    python -m benchmarks.faultgen python 1..30              # globals, attributes, dicts, os.environ
    python -m benchmarks.faultgen files 1..30               # a folder under $XDG_CACHE_HOME
    python -m benchmarks.faultgen c 1..30 --command exec    # the same compilers, as programs
    python -m benchmarks.faultgen c 1..30 --tool jitter     # checks the truth itself

From Python, ``score(case("c", 7), folder, Ptxstress("locate"))`` scores one seed.
"""

from benchmarks.faultgen.cases import Case, case, feature_of
from benchmarks.faultgen.scoring import Score, score
from benchmarks.faultgen.tools import PEERS, Answer, Ptxstress
from benchmarks.faultgen.toy import JOB_FILES, Toy, write
from benchmarks.faultgen.truth import Truth, truth_of

__all__ = [
    "JOB_FILES",
    "PEERS",
    "Answer",
    "Case",
    "Ptxstress",
    "Score",
    "Toy",
    "Truth",
    "case",
    "feature_of",
    "score",
    "truth_of",
    "write",
]
