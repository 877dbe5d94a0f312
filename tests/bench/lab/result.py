"""A figure beside its target."""

from typing import NamedTuple


class Result(NamedTuple):
    figure: str
    target: str
    met: bool
    detail: str

    def line(self, name):
        verdict = "met" if self.met else "MISSED"
        return f"{verdict:7}{name:28}{self.figure:22}{self.target:30}{self.detail}"


def at_most(value, most, unit, detail):
    return Result(f"{value:.2f} {unit}", f"at most {most:g}", value <= most, detail)


def at_least(value, least, unit, detail):
    return Result(f"{value:.2f} {unit}", f"at least {least:g}", value >= least, detail)
