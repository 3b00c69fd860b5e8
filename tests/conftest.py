import ctypes
import locale

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def same_locale():
    """Tests load NVIDIA's libraries in process, and some set its locale, or the thread's, to C."""
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)
    ctypes.CDLL(None).uselocale(ctypes.c_void_p(-1))  # LC_GLOBAL_LOCALE
