"""Traces the chosen modules, then searches the schedules of every variable that they write."""

import time
from collections.abc import Sequence

from ptxstress.locate.controls import Breakage, Controls, Unproven, rank
from ptxstress.locate.describe import Classified
from ptxstress.locate.hunt import Hunt
from ptxstress.locate.records import OUT_OF_TIME, Untraceable, Write
from ptxstress.locate.selection import is_small
from ptxstress.locate.session import Session
from ptxstress.locate.variables import Variable, cluster
from ptxstress.model.shared_state import Audit
from ptxstress.trials.classifier import Observation

_GLANCE = 64
"""The accesses of a large module to try first, before paying to watch them all."""


class Auditor:
    """Whatever keeps the search from being complete is noted as a doubt, and never raised."""

    def __init__(self, session: Session, modules: Sequence[int]) -> None:
        self._session, self._runner = session, session.runner
        self._modules = modules
        self._controls = Controls(session)
        self._doubts: list[str] = []
        self._tainted: set[int] = set()
        self._locks: list[Variable] = []
        self.writes: dict[int, frozenset[Write]] = {}
        self.hunts: list[Hunt] = []
        self.stray: tuple[Hunt, Breakage] | None = None
        """If no variable is at fault: a schedule that breaks an output all the same."""

    def run(self) -> None:
        try:
            self._trace()
            for variable in cluster(self.writes):
                if variable.manners == {"lock"}:
                    self._locks.append(variable)
                else:
                    self.hunts.append(Hunt(self._session, self._controls, variable))
            for tier in self._tiers():
                if not all(is_small(self._runner.subjects[module]) for module in tier):
                    self._search(tier, _GLANCE)
                self._search(tier, None)
            if not any(hunt.proof for hunt in self.hunts):
                self._confirm_a_stray()
        except Untraceable as error:
            self._doubts.append(str(error))

    def _trace(self) -> None:
        for number, module in enumerate(self._modules):
            self._runner.progress("tracing writes to globals", number, len(self._modules))
            if not self._has_time():
                return
            try:
                later = self._modules[number + 1 :]
                self.writes[module], failures = self._session.trace(module, later)
            except Untraceable as error:
                self._give_up_on(module, error)
                continue
            for failure in self._controls.significant(failures):
                self._tainted.add(module)
                self._doubts.append(self._controls.fails_unswitched(failure))

    def _give_up_on(self, module: int, error: Untraceable) -> None:
        if self._session.lost:
            raise error
        path = self._runner.subjects[module].module.path
        self._doubts.append(f"{path} could not be traced: {error}")

    def _tiers(self) -> list[list[int]]:
        """The small modules together, then each other one: a race found early spares the rest."""
        sound = [module for module in self.writes if module not in self._tainted]
        small = [module for module in sound if is_small(self._runner.subjects[module])]
        return [small, *([n] for n in (*sound, *sorted(self._tainted)) if n not in small)]

    def _search(self, tier: list[int], limit: int | None) -> None:
        hunts = [hunt for hunt in self.hunts if not hunt.proof]
        for number, module in enumerate(tier):
            if not hunts or not self._has_time():
                return
            try:
                spans = [hunt.variable.span for hunt in hunts]
                censuses = self._session.census(module, spans, limit, tier[number + 1 :])
            except Untraceable as error:
                self._give_up_on(module, error)
                continue
            for hunt in hunts:
                hunt.censuses[module] = censuses[hunt.variable.span]
        for hunt in hunts:
            hunt.replan()
        for number, hunt in enumerate(hunts):
            hunt.search(self._go_on, hunts[number + 1 :])

    def _confirm_a_stray(self) -> None:
        strays = [(hunt, broken) for hunt in self.hunts for broken in hunt.strays]
        for hunt, broken in sorted(strays, key=lambda stray: rank(stray[1].observation)):
            try:
                self._controls.confirm(broken)
            except Unproven as doubt:
                self._doubts.append(str(doubt))
            else:
                self.stray = hunt, broken
                return

    def _go_on(self) -> bool:
        self._runner.progress("forcing thread switches", *self._coverage())
        return self._has_time()

    def _has_time(self) -> bool:
        if late := time.monotonic() >= self._session.deadline:
            self._doubts.append(OUT_OF_TIME)
        return not late

    def _coverage(self) -> tuple[int, int]:
        """A variable calls for at least one schedule, even before any is planned."""
        hunts = self.hunts
        return sum(hunt.covered for hunt in hunts), sum(hunt.total or 1 for hunt in hunts)

    def failures(self) -> tuple[Observation, ...]:
        """Each sort of failure that was seen, less the outputs of modules that vary alone."""
        return tuple(self._controls.significant(list(self._session.failures.values())))

    def classified(self) -> list[Classified]:
        """Each variable of which enough is known."""
        waited_on = {word for hunt in self.hunts for word in hunt.locks}
        found = [Classified(lock, lock.sites, "lock") for lock in self._locks]
        for hunt in self.hunts:
            is_lock = not hunt.proof and any(word in hunt.variable.span for word in waited_on)
            class_ = "lock" if is_lock else hunt.class_
            if class_:
                found.append(Classified(hunt.variable, hunt.sites, class_))
        return found

    def audit(self) -> Audit:
        doubts = list(self._doubts)
        for hunt in self.hunts:
            if not hunt.proof:
                doubts += hunt.doubts
                if "kernel" in hunt.variable.manners and hunt.class_ != "guarded":
                    doubts.append("a system call writes a global, where no thread can be parked")
        covered, total = self._coverage()
        if not doubts and covered < total:
            doubts.append("a global was written when traced, but not when watched")
        paths = tuple(self._runner.subjects[module].module.path for module in self.writes)
        if not doubts:
            return Audit("complete", covered, total, None, paths)
        first, *more = dict.fromkeys(doubts)
        reason = f"{first} (and {len(more)} more)" if more else first
        started = bool(paths) or first.endswith(OUT_OF_TIME)
        return Audit("partial" if started else "unavailable", covered, total, reason, paths)
