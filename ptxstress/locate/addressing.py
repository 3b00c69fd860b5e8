"""Between the addresses of one worker, and schedules that hold in any process of the same build."""

from collections.abc import Iterable

from ptxstress.model.shared_state import Schedule
from ptxstress.tracing.records import Switch, Trace, Untraceable
from ptxstress.tracing.session import Session
from ptxstress.tracing.spans import overlap


def schedule_of(session: Session, switch: Switch, variable: range, traces: list[Trace]) -> Schedule:
    """``traces`` are of the switch's two modules, and one of them writes ``variable``."""
    watched = switch.watched
    common = len(watched), switch.access, switch.first, switch.second, session.warm_up
    if image := session.names.holder(watched.start):
        return Schedule(image.name, watched.start - image.base, *common, onward=switch.onward)
    for trace in traces:
        writes = [write for write in trace.writes if overlap(write.span, variable)]
        for write in sorted(writes, key=lambda write: abs(write.span.start - watched.start)):
            if image := session.names.runner(write.site.after - 1):
                place = _places(trace, write.site.after).index(write.span.start) + 1
                offset, shift = write.site.after - image.base, watched.start - write.span.start
                return Schedule(image.name, offset, *common, place, shift, switch.onward)
    raise Untraceable("only generated code writes the variable at which a schedule fails")


def span_of(session: Session, schedule: Schedule, modules: Iterable[int]) -> range | None:
    """Where the schedule's variable lies in this worker.

    On the heap it is found by tracing ``modules``, and None if none of them writes it.
    """
    for image in session.layout.images:
        start = image.base + schedule.offset
        span = range(start, start + schedule.size)
        if image.name != schedule.library or not span:
            continue
        if not schedule.place and image.holds(span[0]) and image.holds(span[-1]):
            return span
        if schedule.place and image.runs(start - 1):
            return _on_the_heap(session, schedule, start, modules)
    raise Untraceable(
        f"the schedule is for another build: this toolchain has no "
        f"{'code' if schedule.place else 'global'} at {schedule.offset:#x} in {schedule.library}"
    )


def _on_the_heap(
    session: Session, schedule: Schedule, after: int, modules: Iterable[int]
) -> range | None:
    for result in session.trace(list(dict.fromkeys(modules))):
        if isinstance(result, Untraceable):
            raise result
        for place in _places(result[0], after)[schedule.place - 1 :]:
            start = place + schedule.displacement
            return range(start, start + schedule.size)
    return None


def _places(trace: Trace, after: int) -> list[int]:
    return list(dict.fromkeys(w.span.start for w in trace.writes if w.site.after == after))
