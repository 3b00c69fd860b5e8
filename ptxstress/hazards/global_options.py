"""One compile sets an LLVM option, and another did not ask for it."""

from ptxstress.hazards.base import CannotTry, Experiment, Hazard, HazardInputs, in_processes
from ptxstress.model.trial import Step, Trial
from ptxstress.model.words import join
from ptxstress.trials.preflight import known_options

_VALUES = {"nvptx-prec-divf32": 0, "nvptx-prec-sqrtf32": 0, "nvptx-fma-level": 2}
FAST_MATHS = {name: f"-{name}={value}" for name, value in _VALUES.items()}
"""What a compile with fast maths would set, by the option's name."""
_COMPILES = 8


def _design(inputs: HazardInputs) -> Experiment:
    inputs.need_llvm("LLVM's own options")
    runner = inputs.runner
    users = {option.lstrip("-").partition("=")[0] for option in runner.options.llvm_options}
    free = known_options(runner.toolchain).keys() - users
    options = tuple(option for name, option in FAST_MATHS.items() if name in free)
    if not options:
        names = join([f"-{name}" for name in FAST_MATHS])
        raise CannotTry(f"each of {names} is either set already or unknown to this LLVM")
    return Experiment(
        _trial(inputs, options),
        _trial(inputs, ()),
        if_clean=f"setting {join(options)} changes none of these modules, so a leak cannot show",
    )


def _trial(inputs: HazardInputs, options: tuple[str, ...]) -> Trial:
    setter = Step(inputs.modules[0], "prepare", llvm_options=options)
    return in_processes([[setter, *map(Step, hand)] for hand in inputs.hands(_COMPILES, 1)])


HAZARD = Hazard(
    name="global-options",
    design=_design,
    if_found="Set LLVM options once for the process, and give a compile that needs others "
    "its own process; a lock will not help.",
    if_drift="Only drift: set LLVM options once for the process if the output must repeat exactly.",
)
