"""The task of putting PTX to NVIDIA's JITs."""

from dataclasses import dataclass

from ptxstress.validators import registry
from ptxstress.worker.protocol import Channel


@dataclass(frozen=True)
class Validate:
    """Reply, for each validator, with the name of the one that ran and its diagnostics."""

    validators: tuple[str, ...]
    text: str

    def perform(self, channel: Channel) -> None:
        for validator in self.validators:
            name = registry.default_jit() if validator == "jit" else validator
            channel.send((name, registry.check(validator, self.text)))
