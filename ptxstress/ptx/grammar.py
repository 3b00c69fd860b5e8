"""The one regular expression that splits comment-free PTX into statements.

It knows where statements end, not what they mean, so it takes instructions and directives that
do not exist yet. It runs in linear time: an alternative that looks far ahead and then fails leaves
only ``unreadable``, at which the reader stops.
"""

import re

from ptxstress.ptx.lexical import NAME, STRING

_LINKAGE = "visible|extern|weak|common"
_SPACES = "reg|sreg|param|local|shared|global|const|tex"
_LISTS = "callprototype|calltargets|branchtargets"
_STARTERS = (
    f"{_LINKAGE}|{_SPACES}|{_LISTS}|align|entry|func|alias|section|file|loc|pragma"
    "|version|target|address_size"
)
_OTHER_DIRECTIVE = rf"\.(?!(?:{_STARTERS})\b)\w++"
_NUMBER = r"\d\w*+"
_PRAGMA = rf"\.pragma(?:[\s,]*+{STRING})+\s*+;"

GUARD = rf"@\s*+!?\s*+{NAME}\s*+"
OPCODE = r"[A-Za-z_]\w*+(?:\s*+\.[\w:]++)*"
INSTRUCTION = re.compile(
    rf"(?:@\s*+!?\s*+(?P<guard>{NAME})\s*+)?(?P<opcode>(?>{OPCODE}))\s*+", re.ASCII
)
"""The start of an ``instruction``, a ``branch`` or a ``call``, up to its operands."""

ATTRIBUTE = r"\.attribute\s*+\([^()]*+(?:\([^()]*+\)[^()]*+)*\)"

HEADER = rf"""
    (?P<linkage>(?:\.(?:{_LINKAGE})\s*+)*) \.(?P<role>entry|func)\b \s*+ (?:{ATTRIBUTE}\s*+)?
    (?:\((?P<returns>[^()]*+)\)\s*+)? (?P<name>{NAME}) (?:\s*+\((?P<parameters>[^()]*+)\))?
    (?P<directives>(?:\s*+(?:{_PRAGMA}|{_OTHER_DIRECTIVE}(?:[\s,]*+(?:{_NUMBER}|{STRING}))*))*)
"""

STATEMENT = re.compile(
    rf"""\s*+(?:
      (?P<label>{NAME}\s*+:(?!\s*+\.(?:{_LISTS})\b))
    | (?P<list>{NAME}\s*+:\s*+\.[^;]*+;)
    | (?P<call>(?>{GUARD})?call\b[^;]*+;)
    | (?P<branch>(?>{GUARD})?bra\b(?:\s*+\.uni\b)?\s*+{NAME}\s*+;)
    | (?P<instruction>(?>{GUARD})?(?>{OPCODE})(?P<operands>[^;]*+);)
    | (?P<variables>(?>(?:\.(?:{_LINKAGE}|align\s*+{_NUMBER})\s*+)*)\.(?:{_SPACES})\b[^;]*+;)
    | (?P<open>\{{)
    | (?P<close>\}})
    | (?P<location>\.loc\b(?:\s*+{_NUMBER})+
        (?:\s*+,\s*+(?:function_name\s*+\.?{NAME}(?:\s*+\+\s*+{_NUMBER})?
                      |inlined_at(?:\s*+{_NUMBER})+))*)
    | (?P<function>{HEADER}(?:\s*+;)?)
    | (?P<alias>\.alias\b[^;]*+;)
    | (?P<section>\.section\b[^{{}};]*+\{{(?>[^{{}}"]*+(?:{STRING}[^{{}}"]*+)*)\}})
    | (?P<directive>
          \.version\s*+\d++\.\d++
        | \.target\s++\w++(?:\s*+,\s*+\w++)*
        | \.address_size\s++{_NUMBER}
        | \.file\s++{_NUMBER}(?:\s*+{STRING})+(?:\s*+,\s*+{_NUMBER})*
        | {_PRAGMA}
        | (?:\#|@@)[^\n]*+
        | {_OTHER_DIRECTIVE}[^;{{}}\n]*+(?:;|(?=\n\s*+\S)))
    | (?P<unreadable>\S++)
    | \Z)""",
    re.VERBOSE | re.ASCII,
)
"""Each match is one statement, and ``lastgroup`` is its kind; None at the end of the text."""
