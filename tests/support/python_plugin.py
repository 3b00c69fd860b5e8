"""A module that the compilers of `python_toys` import late."""


def _measure():
    return 32


WIDTH = _measure()
