"""Recognises outputs that differ from their baseline only because the agent replaces ``malloc``.

LLVM 19 and 20 mistake a function for a kernel if it gets the address of a deleted kernel. Whether
that happens depends on the allocator. So a module's output under the agent, with no preemption, is
accepted as a second baseline.
"""

from collections import defaultdict

from ptxstress.ptx.baseline import Baseline
from ptxstress.trials import kernels
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner


class HeapEffects:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._baselines: defaultdict[int, list[Baseline]] = defaultdict(list)

    def explain(self, failure: Observation, was_preempted: bool) -> bool:
        """Whether the allocator explains this failure. This may add a baseline for the module."""
        subject, output = self._runner.subjects[failure.module], failure.output
        if not output:
            return False
        known = self._baselines[failure.module]
        if any(baseline.classify(output) != "different" for baseline in known):
            return True
        before, after = (kernels.undeclared(subject.text, ptx) for ptx in (subject.ptx, output))
        if was_preempted or before == after:
            return False
        known.append(Baseline(output, self._runner.ignore_names))
        return True
