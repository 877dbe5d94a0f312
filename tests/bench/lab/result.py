"""A figure beside its target."""

from subprocess import SubprocessError
from typing import NamedTuple

DASH = "-"
# What a row raises if the program cannot do what it asks.
FAILURES = (AssertionError, OSError, RuntimeError, SubprocessError)


class Result(NamedTuple):
    figure: str
    target: str
    met: bool
    detail: str
    earlier: str = ""  # The same figure of the program that it is compared with.

    def line(self, name):
        verdict = "met" if self.met else "MISSED"
        return columns(verdict, name, self.earlier, self.figure, self.target, self.detail)


def columns(verdict, name, earlier, figure, target, detail):
    return f"{verdict:7}{name:32}{earlier and f'{earlier:22}'}{figure:22}{target:26}{detail}"


def no_figure(why):
    return Result(DASH, "", False, str(why))


def at_most(value, most, unit, detail):
    return Result(f"{value:.2f} {unit}", f"at most {most:g}", value <= most, detail)


def at_least(value, least, unit, detail):
    return Result(f"{value:.2f} {unit}", f"at least {least:g}", value >= least, detail)
