"""Which schedules an object calls for that one compile allocates and publishes for another."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ptxstress.locate.ledger import Entry
from ptxstress.locate.plan import Planned, other_writer, switch_at
from ptxstress.locate.variables import Variable
from ptxstress.tracing.records import FIRST_HITS, Census, Event, Intrusion, Manner, Point, Switch
from ptxstress.tracing.session import Session

_PLAIN: frozenset[Manner] = frozenset(["plain"])


def fields(
    session: Session, publishers: Sequence[Entry], seen: set[Hashable]
) -> Iterator[tuple[Entry, list[Planned]]]:
    """Each field that both compiles use and one changes, with its schedules.

    An instruction that publishes, or that touches a field, is looked at once, and then ``seen``.
    """
    stores = [(entry, store) for entry in publishers for store in _publishing(entry, seen)]
    surveys = session.survey([store for _, store in stores])
    shared: defaultdict[tuple[Entry, Switch], list[Intrusion]] = defaultdict(list)
    for (entry, _), intrusions in zip(stores, surveys, strict=True):
        for intrusion in intrusions:
            switch, event = intrusion.switch, intrusion.event
            key = entry, event.after, event.wrote, switch.first == switch.second
            if key not in seen:
                seen.add(key)
                shared[entry, switch].append(intrusion)
    followed = session.follow([switch for _, switch in shared])
    for ((publisher, _), intrusions), accesses in zip(shared.items(), followed, strict=True):
        events = [*filter(None, accesses), *(intrusion.event for intrusion in intrusions)]
        if any(event.wrote for event in events):
            yield _field(session, publisher, intrusions, accesses)


def _publishing(entry: Entry, seen: set[Hashable]) -> Iterator[tuple[Switch, range]]:
    """B compiles the same module, which a cache would find, and one that stores other values."""
    for module, census in entry.censuses.items():
        for point in census.points:
            for second in dict.fromkeys(
                (module, other_writer(module, entry.variable, entry.censuses))
            ):
                if point.published and (key := (point.site, second == module)) not in seen:
                    seen.add(key)
                    yield switch_at(point, module, second), point.published


def _field(
    session: Session, publisher: Entry, intrusions: list[Intrusion], accesses: list[Event | None]
) -> tuple[Entry, list[Planned]]:
    """The field has no address that lasts, so its entry has that of the pointer to it."""
    switch, span, names = intrusions[0].switch, publisher.variable.span, session.names
    hits: defaultdict[int, list[tuple[int, Event]]] = defaultdict(list)
    for number, event in enumerate(accesses, 1):
        if event:
            hits[event.after][FIRST_HITS:] = [(number, event)]
    ours = [(rank, *hit) for its in hits.values() for rank, hit in enumerate(its)]
    events = [*(event for *_, event in ours), *(intrusion.event for intrusion in intrusions)]
    stores = frozenset(names.site(event) for event in events if event.wrote)
    manners = frozenset(intrusion.manner for intrusion in intrusions if intrusion.event.wrote)
    variable = Variable(span, dict.fromkeys(publisher.variable.stores, stores), manners or _PLAIN)
    root = publisher.root if publisher.is_on_heap else span.start
    entry = Entry(variable, publisher.phase, names, True, root)
    points = tuple(Point(span, 0, (), names.site(event), 0) for event in events)
    entry.censuses[switch.first] = Census(points)
    onward = switch.onward
    assert onward
    others = frozenset(intrusion.event.after for intrusion in intrusions)
    return entry, [
        Planned(
            (rank, 0, number),
            (event.after, rank, others, switch.first == switch.second),
            switch._replace(onward=replace(onward, access=number)),
        )
        for rank, number, event in ours
    ]
