"""Tasks that check PTX with NVIDIA's JITs."""

from dataclasses import dataclass

from ptxstress.model.ptx_results import Unit
from ptxstress.validators import registry
from ptxstress.worker.protocol import Channel


@dataclass(frozen=True)
class Validate:
    """Reply with the answer of each validator."""

    validators: tuple[str, ...]
    text: str
    spares_gpu: bool = False

    def perform(self, channel: Channel) -> None:
        for validator in self.validators:
            channel.send(registry.ask(validator, self.text, self.spares_gpu))


@dataclass(frozen=True)
class LinkUnits:
    """Link the units, and reply with each diagnostic, paired with the index of its unit."""

    units: tuple[Unit, ...]

    def perform(self, channel: Channel) -> None:
        from ptxstress.validators import whole_program  # the parent need not load the JITs' code

        for placed in whole_program.check(self.units):
            channel.send(placed)
