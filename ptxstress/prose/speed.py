"""A speed-up with its interval, as every report gives it."""

from ptxstress.model.results import ModeResult


def speed(mode: ModeResult) -> str:
    """``1.9× (1.8–2.0)``; ``1.0×`` where the interval is no wider than the rounding."""
    assert mode.speedup
    low, high = (f"{end:.1f}" for end in mode.speedup_interval or (0, 0))
    return f"{mode.speedup:.1f}×" + (f" ({low}–{high})" if low != high else "")
