"""How finely to step the heat equation, chosen on the host from the extremes that a recipe can draw.

The choice never depends on the frame rate, nor on what was drawn for other objects.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from simcore.arrays import Array
from simcore.constants import STEFAN_BOLTZMANN

SAMPLES_PER_BLOCK = 4
_LONGEST_STEP = 3.0  # s; a low orbit crosses the penumbra in 8 s
_RIPPLE = 0.1  # K that interpolation between steps may miss at its worst facet and time: about 0.1% RMS in intensity
_ALIASING = 2e-3  # share of the intensity at stake if the spin locks to the samples exactly
_RADIANCE_PER_KELVIN = 0.02  # relative
_NEGLIGIBLE_STEP = 5e-4  # K between neighbours, below which better conduction changes nothing


class Extremes(NamedTuple):
    """The hardest case of one object of a recipe. Rates are in rad/s."""

    heat_capacity: float  # the least, J/(m² K)
    emissivity: float
    absorbed: float  # the greatest outside load, W/m²
    internal: float  # W/m²
    initial_temperature: float  # infinite for one that settles
    cone_rate: float
    spin_rate: float
    slowest_rate: float  # of the two, and of their sum
    sin_half_angle: float
    conduction_rate: float  # the greatest ΣK / mc of a facet, 1/s
    facets: int  # of an even mesh that is as fine as this one at its finest


class Pace(NamedTuple):
    step: float  # s
    blocks: int  # of samples of the heat load, in a step
    stages: int  # of the integrator


class Steps(NamedTuple):
    """A schedule as the kernels take it."""

    start: Float[Array, " step"]
    stop: Float[Array, " step"]
    blocks: Int[Array, " step"]
    stages: Int[Array, " step"]
    conduction_limit: Float[Array, ""]


class Schedule(NamedTuple):
    """Long steps up to shortly before the window, and then steps that resolve the temperatures' ripple."""

    coarse_steps: int
    fine_steps: int
    coarse: Pace
    fine: Pace
    conduction_limit: float  # 1/s
    fading: float  # 1/s, the fastest that a facet's emission changes in relation to itself

    @property
    def steps(self) -> int:
        return self.coarse_steps + self.fine_steps

    @property
    def evaluations(self) -> int:
        """Of the load or of the heat equation."""
        paces = ((self.coarse_steps, self.coarse), (self.fine_steps, self.fine))
        return sum(steps * (pace.blocks * SAMPLES_PER_BLOCK + pace.stages) for steps, pace in paces)

    def table(self, length: int) -> Steps:
        """Every step, padded to `length` with steps of no length. So is the first, which only records time 0."""
        index = np.minimum(np.arange(-1, length), self.steps).clip(0)
        edges = np.minimum(index, self.coarse_steps) * self.coarse.step
        edges += np.maximum(index - self.coarse_steps, 0) * self.fine.step
        is_coarse = index[1:] <= self.coarse_steps
        blocks = np.where(is_coarse, self.coarse.blocks, self.fine.blocks)
        stages = np.where(is_coarse, self.coarse.stages, self.fine.stages)
        return Steps(edges[:-1], edges[1:], blocks, stages, np.array(self.conduction_limit, np.float32))


def plan_schedule(worst: Extremes, start: float, end: float) -> Schedule:
    """The longest steps and the fewest samples that keep the errors above in bounds."""
    swing = max(worst.absorbed / (2 * worst.heat_capacity), 1e-9)  # K/s, the load's first harmonic
    hottest = _hottest(worst, end)
    cooling = 4 * worst.emissivity * STEFAN_BOLTZMANN * hottest**3 / worst.heat_capacity  # 1 / time constant
    coarse = 1 / max(1 / _LONGEST_STEP, swing / 5, 20 * cooling * math.sqrt(max(hottest / 300, 1)))

    # A ripple of amplitude swing/ω that is linear between steps is off by swing · ω · step² / 8.
    fastest = worst.cone_rate + worst.spin_rate
    ripples = 2 * swing > _RIPPLE * worst.slowest_rate
    eclipse_rate = 0.5  # rad/s of a ripple that bends as sharply as the penumbra does
    fine = min(coarse, math.sqrt(8 * _RIPPLE / (swing * max(fastest * ripples, eclipse_rate))))

    # Harmonic n of the sunlight on a facet has the relative size 2/n². The lowest one that can alias is the number
    # of samples a turn. A pattern that turns with the spin is averaged again by the observer, so it falls as 1/n⁴.
    at_stake = min(1, _RADIANCE_PER_KELVIN * swing * end) / _ALIASING
    per_cone_turn, per_turn = math.sqrt(2 * at_stake * worst.sin_half_angle), max(3, (4 * at_stake) ** 0.25)
    sample_rate = max(per_cone_turn * worst.cone_rate, per_turn * fastest) / math.tau
    sample_rate = max(sample_rate, 2 / fine * ripples)

    # Facets drift apart by their loads, and in the dark by their unequal walls and surfaces.
    drifting = max(swing, cooling * hottest / 8)
    limit = min(1.05 * worst.conduction_rate, drifting / _NEGLIGIBLE_STEP * worst.facets / 512)

    def pace(step: float) -> Pace:
        stages = int(stages_for(np.array(step * (2 * limit + cooling))))
        return Pace(step, max(1, math.ceil(step * sample_rate / SAMPLES_PER_BLOCK)), stages)

    lead = max(start - max(coarse, 4 * fine) * (fine < coarse), 0)  # the ripple settles before the first frame
    coarse_steps, fine_steps = math.ceil(lead / coarse), math.ceil((end - lead) / fine) + 1
    # Short wavelengths are the most sensitive: in 3–5 µm a body at 250 K changes by 5% a kelvin.
    fading = max(0.05 * (worst.absorbed + worst.internal) / worst.heat_capacity, 3 * cooling)
    return Schedule(coarse_steps, fine_steps, pace(lead / coarse_steps if lead else coarse), pace(fine), limit, fading)


def stages_for(stiffness: Any) -> Any:
    """An even number, for a step times the fastest rate of decay. s stages are stable up to (s² + s − 2) / 2."""
    library = stiffness.__array_namespace__()
    return 2 * library.maximum(library.ceil(library.sqrt(2 * (1.2 * stiffness) + 2.25) / 2 - 0.25), 1).astype(np.int32)


def _hottest(worst: Extremes, end: float) -> float:
    load = worst.absorbed + worst.internal
    balance = (load / (worst.emissivity * STEFAN_BOLTZMANN)) ** 0.25 if worst.emissivity else math.inf
    if math.isinf(worst.initial_temperature):
        return balance
    return max(worst.initial_temperature, min(balance, worst.initial_temperature + load * end / worst.heat_capacity))
