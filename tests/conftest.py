import ctypes
import locale
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell's background jobs ignore SIGINT, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def own_settings(tmp_path_factory):
    """The record of bundles is not the user's, and NVIDIA's compilers are those of the wheels."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("CUDA_HOME", str(tmp_path_factory.mktemp("no-toolkit")))
        yield


@pytest.fixture(autouse=True)
def only_what_is_called_for(monkeypatch):
    """A search's cross-check is timed, and a fault that only it finds would make a flaky test."""
    monkeypatch.setattr("ptxstress.explore.spare.SAMPLE_SECONDS", 0.0)
    monkeypatch.setattr("ptxstress.explore.spare.SWEEP_SECONDS", 0.0)
    monkeypatch.setattr("ptxstress.explore.crowds.SECONDS", 0.0)


@pytest.fixture
def all_crowds(monkeypatch, only_what_is_called_for):
    """Gives the cross-check's crowds so much time that they all run, but few shuffles."""
    monkeypatch.setattr("ptxstress.explore.crowds.SECONDS", 3600.0)
    monkeypatch.setattr("ptxstress.explore.crowds.PILE_UP_SECONDS", 3600.0)
    monkeypatch.setattr("ptxstress.explore.crowds.SHUFFLE_SECONDS", 3600.0)
    monkeypatch.setattr("ptxstress.explore.crowds.MOST_SHUFFLES", 4)


@pytest.fixture(autouse=True)
def same_locale():
    """Tests load NVIDIA's libraries in process, and some set its locale, or the thread's, to C."""
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)
    ctypes.CDLL(None).uselocale(ctypes.c_void_p(-1))  # LC_GLOBAL_LOCALE


@pytest.fixture
def no_cross_check(monkeypatch):
    """Switches off the cross-check, which could find a race by luck."""
    monkeypatch.setattr("ptxstress.explore.search.Search._cross_check", lambda self, warm_ups: None)
