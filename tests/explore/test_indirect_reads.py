"""State that one module changes under a lock, while the others read it without naming it."""

import pytest

from tests.support.marks import slow_but
from tests.support.searches import assert_cleared, racy

SOURCE = """
import argparse, collections, contextlib, ctypes, functools, json, marshal, operator, pickle, types
import zlib
class Options:
    width = 32
    def __init__(self): self.level, self.passes = 2, ["inline"]
class Heir(Options):
    def inherited(self): return super().width
class Meta(type):
    depth = 1
class Node(metaclass=Meta): pass
class Record(ctypes.Structure):
    _fields_ = [("levels", ctypes.c_int * 4)]
record, ranks, pairs = Record(), {{"a": 1, "b": 2}}, [["arch", 80]]
def first_by_rank():
    names = ["a", "b"]
    names.sort(key=ranks.get)
    return names[0]
class Borg:
    state = {{"level": 2}}
    def __init__(self): self.__dict__ = self.state
class Session:
    level = property(operator.attrgetter("options.level"))
    def wrap(outer):
        (inner := Session()).outer = outer
        return inner
class Slotted:
    __slots__ = ("level",)
options, slotted, space = Options(), Slotted(), types.SimpleNamespace(level=2)
slotted.level, viewed = 2, Options()
session = Session()
session.options = options
view = vars(viewed)
table = {{"passes": ["inline"], "target": {{"arch": 80}}}}
layers = [("base", table)]
order, rank = collections.OrderedDict(a=1, b=2), table["passes"].count
parse = functools.partial(int, base=10)
def matched(subject):
    match subject:
        case Options(level=2): return True
usual = copy.deepcopy(table)
lock = threading.Lock()
def compile(job):
    if int(job) == 3:
        with lock:
            {change}
        return _ptx(3)
    with lock if IS_FIXED else contextlib.nullcontext():
        seen = {read}
    return _ptx(int(job), zlib.crc32(str(seen).encode()))
"""
IN_A_LIST = 'table["passes"].append("unroll"); work(); table["passes"].pop()', "toy.table"
IN_A_DICT = 'table["target"]["arch"] = 90; work(); table["target"]["arch"] = 80', "toy.table"
ATTRIBUTE = "options.level = 3; work(); options.level = 2", "Options.level"
BEHIND_ONE = 'options.passes.append("unroll"); work(); options.passes.pop()', "Options.passes"
SLOT = "slotted.level = 3; work(); slotted.level = 2", "Slotted.level"
SPACE = "space.level = 3; work(); space.level = 2", "toy.space.level"
BEHIND_A_VIEW = "viewed.level = 3; work(); viewed.level = 2", "Options.level"
THROUGH_A_VIEW = 'view["level"] = 3; work(); view["level"] = 2', "toy.view"
BORG = "one = Borg(); one.level = 3; work(); one.level = 2", "Borg.level"
OF_THE_CLASS = "Options.width = 64; work(); Options.width = 32", "Options.width"
ORDER = 'order.move_to_end("a"); work(); order.move_to_end("b")', "toy.order"
KEYWORD = "parse.keywords.update(base=16); work(); parse.keywords.update(base=10)", "toy.parse"
OF_THE_METACLASS = "Meta.depth = 2; work(); Meta.depth = 1", "Meta.depth"
FIELD = "record.levels[1] = 2; work(); record.levels[1] = 0", "toy.record"
RANK = 'ranks["a"] = 3; work(); ranks["a"] = 1', "toy.ranks"
PAIR = "pairs[0][1] = 90; work(); pairs[0][1] = 80", "toy.pairs"
HELD = "work()", "toy.lock"
READS = {
    "Heir().inherited()": OF_THE_CLASS,
    "Node.depth": OF_THE_METACLASS,
    "record.levels[1]": FIELD,
    "first_by_rank()": RANK,
    "eval('a', {}, ranks)": RANK,
    "dict(pairs)['arch']": PAIR,
    "lock.locked()": HELD,
    "functools.partial(getattr, options)('level')": ATTRIBUTE,
    "getattr(*[options, 'level'])": ATTRIBUTE,
    "'{0.outer.options.level}'.format(Session.wrap(session))": ATTRIBUTE,
    "'{s.outer.options.level}'.format(**{'s': Session.wrap(session)})": ATTRIBUTE,
    "operator.attrgetter('outer.options.level')(Session.wrap(session))": ATTRIBUTE,
    "('{}' * 20).format(" + "0, " * 19 + "table)": IN_A_LIST,
    "matched(options)": ATTRIBUTE,
    "max(['a', 'unroll'], key=rank)": IN_A_LIST,
    "[*order]": ORDER,
    "parse('10')": KEYWORD,
    "[*map(parse, ['10'])]": KEYWORD,
    "'{0.options.level}'.format(session)": ATTRIBUTE,
    "session.level": ATTRIBUTE,
    "json.dumps(table)": IN_A_LIST,
    "json.dumps({'options': table})": IN_A_DICT,
    "repr(layers)": IN_A_DICT,
    "str(table)": IN_A_LIST,
    "f'{table}'": IN_A_LIST,
    "f'{table!r:>10}'": IN_A_LIST,
    "'%s' % (table,)": IN_A_DICT,
    "'{}'.format(table)": IN_A_DICT,
    "'{options}'.format(options=table)": IN_A_DICT,
    "'{passes}'.format(**table)": IN_A_LIST,
    "table == usual": IN_A_LIST,
    "table in [usual]": IN_A_LIST,
    "[usual].count(table)": IN_A_DICT,
    "marshal.dumps(table, 2)": IN_A_DICT,
    "list(map(len, table.values()))": IN_A_LIST,
    "sum([table['passes']], [])": IN_A_LIST,
    "list(itertools.chain.from_iterable(table.values()))": IN_A_LIST,
    "json.dumps(vars(options))": ATTRIBUTE,
    "dict(options.__dict__)": ATTRIBUTE,
    "[*vars(options).items()]": ATTRIBUTE,
    "(lambda level, passes: level)(**vars(options))": ATTRIBUTE,
    "copy.copy(options).level": ATTRIBUTE,
    "copy.deepcopy(options).level": ATTRIBUTE,
    "copy.copy(slotted).level": SLOT,
    "pickle.dumps(options)": ATTRIBUTE,
    "pickle.dumps([options])": BEHIND_ONE,
    "'{0.level}'.format(options)": ATTRIBUTE,
    "operator.attrgetter('level')(options)": ATTRIBUTE,
    "[*map(operator.attrgetter('level'), [slotted])]": SLOT,
    "functools.partial(repr, layers)()": IN_A_LIST,
    "json.dumps(view)": BEHIND_A_VIEW,
    "view['level']": BEHIND_A_VIEW,
    "viewed.level": THROUGH_A_VIEW,
    "Borg().level": BORG,
    "vars(Options)['width']": OF_THE_CLASS,
    "operator.attrgetter('width')(Heir)": OF_THE_CLASS,
    "repr(space)": SPACE,
    "space == types.SimpleNamespace(level=2)": SPACE,
    "str(argparse.Namespace(**vars(options)))": ATTRIBUTE,
}
QUICK = ("json.dumps(table)", "Heir().inherited()")
CASES = slow_but(QUICK, READS)


@pytest.mark.parametrize("read", CASES)
def test_the_state_is_named(locate_source, no_cross_check, read):
    change, symbol = READS[read]
    assert [*racy(locate_source(SOURCE.format(change=change, read=read)))] == [symbol]


@pytest.mark.parametrize("read", CASES)
def test_a_reader_that_takes_the_lock_is_cleared(locate_source, no_cross_check, read):
    source = SOURCE.format(change=READS[read][0], read=read)
    assert_cleared(locate_source(source, is_fixed=True))
