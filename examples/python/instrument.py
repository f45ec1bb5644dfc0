"""A PyVISA wrapper: a power supply heats a sample, and a thermometer reads it.

Give `resource` in the experiment's `config:` to drive a real device. Without it a stand-in
answers, so the example runs anywhere.
"""

import random
import time
from typing import Any

import perturb

HOTTEST = 60.0


class Heater:
    observations = {"temperature": perturb.Continuous(unit="C")}
    actions = {"voltage": perturb.Discrete([0, 2, 4], unit="V")}  # No other value gets through.
    times = True

    def __init__(self, resource: str | None = None, settle: float = 0.0) -> None:
        self.device = connect(resource)  # Opening must move nothing.
        self.identity = self.device.query("*IDN?").strip()
        self.settle = self.period = settle
        self.step_timeout = settle + 10
        self.driving = False

    def reset(self, seed: int) -> perturb.Outcome:
        return self.measure()

    def step(self, action: dict[str, int]) -> perturb.Outcome:
        self.driving = True
        self.device.write(f"VOLT {action['voltage']:.1f};:OUTP ON")
        time.sleep(self.settle)
        return self.measure()

    def measure(self) -> perturb.Outcome:
        temperature = float(self.device.query("MEAS:TEMP?"))
        if temperature > HOTTEST:  # Like any exception, this fails the trial and calls close().
            raise perturb.Error(f"the sample is at {temperature} C, above {HOTTEST} C")
        return perturb.Outcome({"temperature": temperature}, time=time.time())

    def close(self) -> None:
        """Go safe. This runs however the stream ends, also when the orchestrator dies."""
        if self.driving:
            self.device.write("VOLT 0.0;:OUTP OFF")
        self.device.close()


def connect(resource: str | None) -> Any:
    if resource is None:
        return StandIn()
    import pyvisa

    return pyvisa.ResourceManager().open_resource(resource)


class StandIn:
    """Answers as the device would."""

    def __init__(self) -> None:
        self.volts, self.temperature = 0.0, 20.0

    def write(self, command: str) -> None:
        self.volts = float(command.removeprefix("VOLT ").partition(";")[0])

    def query(self, command: str) -> str:
        if command == "*IDN?":
            return "perturb,stand-in heater,0,1\n"
        self.temperature += 0.4 * (20 + self.volts**2 - self.temperature) + random.gauss(0, 0.3)
        return f"{self.temperature:+.4E}\n"

    def close(self) -> None:
        pass


if __name__ == "__main__":
    perturb.serve_environment(Heater)  # Not reproducible: one instance, and nothing is repeated.
