"""Traces every module, and searches the schedules of all that their compiles write.

A compile is traced in three phases, since each stores to other things:

1. ``first-of-process``: the smallest module of each pipeline, right after the toolchain is set up.
2. ``first-of-module``: every module, in a process that has compiled only those.
3. ``repeat``: again, in a process that has compiled them too, the modules that stored in some way
   in which no smaller one did. They stand for the rest.

Schedules are searched from the last phase back, each phase on what the later ones do not write.
So a race in every compile is never taken for one that a warm-up cures.
"""

import logging
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import nullcontext

from ptxstress.locate import selection
from ptxstress.locate.controls import FollowUp
from ptxstress.locate.ledger import Entry, Ledger, Phase
from ptxstress.locate.schedules import Locks, ScheduleSearch
from ptxstress.locate.variables import Variable, cluster
from ptxstress.tracing.records import Site, Trace, TracerBug, Untraceable
from ptxstress.tracing.session import Failures, Session
from ptxstress.tracing.spans import overlap

_TRACES_A_LANE = 4
"""In one request: enough to keep the cores busy, few enough for the progress to move."""

log = logging.getLogger(__name__)


class Auditor:
    """Whatever keeps the search from being complete is noted as a doubt, and never raised."""

    def __init__(self, session: Session, ends_at_a_race: bool = False) -> None:
        self._session, self._runner = session, session.runner
        self._locks = Locks()
        self.ledger = Ledger(ends_at_a_race)
        self.traces: dict[int, Trace] = {}
        """Of each module's first compile in a warm process."""
        self.unsound: dict[int, Untraceable] = {}
        """The modules for which the search does not speak, and why."""

    def run(self) -> None:
        try:
            self._run()
        except Untraceable as error:
            self.ledger.doubts.insert(0, error)
        except Exception as error:
            log.info("the search failed", exc_info=True)
            self.ledger.doubts.insert(0, TracerBug.of(error))

    def _run(self) -> None:
        session, subjects = self._session, self._runner.subjects
        starters = selection.starters(subjects)
        cold = self._trace(starters)
        if not cold:  # as with a pool of threads, which a warm-up in a fork would wait for
            raise self.unsound[starters[0]]
        with session.after(starters := list(cold)):
            self._trace(selection.by_size(subjects), self.traces)
            variables = cluster({module: trace.writes for module, trace in self.traces.items()})
            chosen = self._representatives(variables)
            further = [module for module in chosen if module not in starters]
            with session.after(further) if further else nullcontext():
                repeats = self._trace(chosen) if further else {n: self.traces[n] for n in chosen}
                readers = [n for n in self.traces if n not in chosen and n not in self.unsound]
                self._search("repeat", repeats, readers)
            self._search("first-of-module", {module: self.traces[module] for module in chosen})
        self._search("first-of-process", cold)

    def _trace(
        self, modules: Sequence[int], into: dict[int, Trace] | None = None
    ) -> dict[int, Trace]:
        traces = {} if into is None else into
        step = _TRACES_A_LANE * self._session.lanes
        for done in range(0, len(modules), step):
            self._runner.progress("tracing stores to shared memory", done, len(modules))
            batch = modules[done : done + step]
            for module, result in zip(batch, self._session.trace(batch), strict=True):
                if not isinstance(result, Untraceable) and result[1]:
                    result = self._after_failure(module, *result)
                if isinstance(result, Untraceable):
                    path = self._runner.subjects[module].module.path
                    self.unsound[module] = Untraceable(f"{path} could not be traced: {result}")
                elif result[0].ending.outputs[0]:
                    traces[module] = result[0]
        return traces

    def _after_failure(
        self, module: int, trace: Trace, failures: Failures
    ) -> tuple[Trace, Failures] | Untraceable:
        """Find out whether the failure is the module's, the tracing's, or a stray."""
        follow_up, path = FollowUp(self._session), self._runner.subjects[module].module.path
        if not follow_up.significant(failures):
            self.unsound[module] = Untraceable(
                f"the output of {path} varies by itself, so no schedule can be judged by it"
            )
            return trace, failures
        [again] = self._session.trace([module])
        if isinstance(again, Untraceable) or not again[1]:
            self.ledger.note(failures)
            return again
        [plain] = self._session.sequence([(module,)])
        self.ledger.note(plain)
        self.unsound[module] = Untraceable(
            follow_up.fails_unswitched(plain[0])
            if plain
            else f"{path} fails only while shared memory is protected, "
            "as when a system call writes to it"
        )
        return again

    def _representatives(self, variables: Sequence[Variable]) -> list[int]:
        sound = [module for module in self.traces if module not in self.unsound] or self.traces
        stores: dict[int, set[Hashable]] = {module: set() for module in sound}
        for variable in variables:
            # On the heap, one instruction visits other nodes of a structure for each module.
            place = variable.span if self._session.names.holder(variable.span.start) else None
            for module in stores.keys() & variable.stores.keys():
                stores[module].update((place, site) for site in variable.stores[module])
        chosen = selection.representatives(self._runner.subjects, stores)
        log.info("modules %s stand for all %d that were traced", chosen, len(self.traces))
        return chosen

    def _search(
        self, phase: Phase, traces: Mapping[int, Trace], readers: Sequence[int] = ()
    ) -> None:
        session = self._session
        traces = {n: trace for n, trace in traces.items() if n not in self.unsound} or traces
        variables = cluster({module: trace.writes for module, trace in traces.items()})
        callers: defaultdict[int, dict[int, frozenset[Site]]] = defaultdict(dict)
        for module, trace in traces.items():
            for lock, caller in trace.locks:
                callers[lock][module] = callers[lock].get(module, frozenset()) | {Site(caller)}
        locks = [Variable(range(lock, lock + 1), sites) for lock, sites in callers.items()]
        session.atomics = tuple(
            variable.span
            for variable in variables
            if "atomic" in variable.manners and not session.names.holder(variable.span.start)
        )
        self._locks.learn(session, self.ledger, traces)
        if phase != "repeat":
            variables = [variable for variable in variables if not self._is_runtimes(variable)]
        entries = self._entries(phase, [v for v in (*variables, *locks) if self._is_new(v)])
        log.info("%s: %d variables and locks", phase, len(entries))
        for entry in entries:
            entry.is_lock = entry.variable.span.start in self._locks.words
        self.ledger.entries += entries
        ScheduleSearch(session, self.ledger, self._locks, phase, entries, traces).run(
            list(traces), readers
        )
        if any(self._was_not_watched(entry) for entry in entries):
            reason = "a variable was written when traced, but not when watched"
            self.ledger.doubts.append(Untraceable(reason))

    def _is_new(self, variable: Variable) -> bool:
        """Whether it is stored to in a way that the phases so far have not searched."""
        is_on_heap = not self._session.names.holder(variable.span.start)
        sites = set(variable.sites)
        for entry in self.ledger.entries:
            is_node = is_on_heap and entry.is_on_heap and entry.is_enclosed
            is_node = is_node and entry.guard in variable.locks
            if is_node or overlap(entry.variable.span, variable.span):
                sites -= entry.variable.sites
        return bool(sites)

    def _is_runtimes(self, variable: Variable) -> bool:
        """Whether the C library alone writes it, under its own lock, as its list of destructors."""
        runtime, runner = self._session.layout.runtime, self._session.names.runner
        claims = (self._locks.claims.get(lock) for lock in variable.locks)
        return all(runner(site.after) in runtime for site in variable.sites) and any(
            claim and runner(claim.after) in runtime and not claim.is_once for claim in claims
        )

    def _entries(self, phase: Phase, variables: Sequence[Variable]) -> list[Entry]:
        names = self._session.names
        starts = [variable.span.start for variable in variables]
        owners = self._session.owners([start for start in starts if not names.holder(start)])
        return [
            Entry(variable, phase, names, owner is not None, owner.root if owner else None)
            for variable, owner in zip(variables, map(owners.get, starts), strict=True)
            if not (owner and owner.is_pythons)
        ]

    def _was_not_watched(self, entry: Entry) -> bool:
        is_open = not entry.is_lock and not self.ledger.is_settled(entry)
        return is_open and not any(census.points for census in entry.censuses.values())
