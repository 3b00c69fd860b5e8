import pytest

from ptxstress.native.demangling import demangle, without_signature


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("plain_c.part.0", "plain_c"),
        ("_ZNK2ns5Class4nameB5cxx11Ev.cold", "ns::Class::name"),
        ("_ZN12_GLOBAL__N_14Pass3runEPFviE", "Pass::run"),
        ("_ZN2ns3getIiEEPT_RKSt6vectorIS1_SaIS1_EE", "ns::get"),
        ("_ZN2ns3OutlsEi", "ns::Out::operator<<"),
        ("_ZN2ns7CounterppEv", "ns::Counter::operator++"),
        ("_ZZN2ns5outerEvENKUliE_clEi", "ns::outer::{lambda#1}::operator()"),
        ("_Znwm", "operator new"),
        ("_Zbroken", "_Zbroken"),
    ],
)
def test_functions_are_named_without_their_signatures(symbol, name):
    assert without_signature(demangle(symbol)) == name


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZZN12_GLOBAL__N_15entryEPFviEE6buffer", "(anonymous namespace)::entry()::buffer"),
        ("_ZZNK2ns5Class4nameEiE5cache", "ns::Class::name()::cache"),
        ("_ZGVZ4loadiE5table", "guard variable for load()::table"),
        ("counter.0", "counter"),
    ],
)
def test_a_local_static_is_named_without_its_functions_parameters(symbol, name):
    assert demangle(symbol) == name
