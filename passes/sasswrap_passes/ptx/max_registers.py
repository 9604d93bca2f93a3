"""The pass `max-registers`."""

from dataclasses import dataclass

from sasswrap.api import FunctionPass, OptionError, PtxFunction

_REGISTERS_PER_BLOCK = 65536


@dataclass(frozen=True)
class MaxRegisters(FunctionPass):
    """Cap the registers of each kernel, with no edit to its source."""

    name = "max-registers"
    kind = "ptx"
    idempotent = True

    max_registers: int

    def check(self, folder: str) -> None:
        if not 24 <= self.max_registers <= 255:
            raise OptionError("max_registers", "must be 24 to 255: ptxas goes no lower and no higher.")

    def wants(self, function: PtxFunction) -> bool:
        return function.is_kernel

    def run(self, function: PtxFunction) -> str:
        # The directive overrides every other limit, so it must not be higher than one that is in force.
        limit = function.max_registers
        if limit is None and function.max_threads:
            threads = -(-function.max_threads // 128) * 128  # Warps are placed four at a time.
            limit = _REGISTERS_PER_BLOCK // threads // 8 * 8
        elif limit is None:
            limit = function.default_max_registers
        if limit is not None and limit <= self.max_registers:
            return f"it is held to {limit} registers already"
        function.max_registers = self.max_registers
        return f"at most {self.max_registers} registers"
