"""The kernels against the float64 reference, at four times the facets and a tenth of the finest sampling interval.

Runs every object of six-scenes, and a sphere, through the hard cases alone and combined, and then a seeded sweep.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

import simcore
from simcore.bench.accuracy import HARD_CASES, INTENSITY_BOUND, TEMPERATURE_BOUND, check_episode, hard_case


def sweep(count: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Other sizes, walls, materials, bands and rates. Half of the rates lock the spin to the cone."""
    base, generator = simcore.load_recipe("six-scenes"), np.random.default_rng(0)
    for number in range(count):

        def log_uniform(low: float, high: float) -> float:
            return float(low * (high / low) ** generator.random())

        kind = str(generator.choice(["cone", "cylinder", "cone_cylinder", "ball_base_cone", "sphere"]))
        sides = {"sphere": [], "cone_cylinder": ["cone_height", "cylinder_height"]}.get(kind, ["height"])
        radius, cone = log_uniform(0.02, 3), log_uniform(0.05, 12)
        spin = cone * int(generator.choice([-1, 0, 1, 2])) if number % 2 else log_uniform(0.05, 12)
        half_angle = generator.choice([90, generator.uniform(0, 90)])
        item = {
            "shape": {"kind": kind, "radius": f"{radius} m"}
            | {side: f"{radius * log_uniform(0.3, 5)} m" for side in sides},
            "material": str(generator.choice(list(base.materials))),
            "wall": f"{log_uniform(0.1, 3)} mm",
            "initial_temperature": f"{generator.uniform(200, 450)} K",
            "motion": {
                "kind": "precession",
                "cone_rate": f"{cone} rad/s",
                "spin_rate": f"{spin} rad/s",
                "half_angle": f"{half_angle} deg",
            },
        }
        overrides = {f"objects.{name}": False for name in base.objects} | {"objects.item": item, "seed": number}
        overrides |= {"window.start": "30 s", "sensor.bands.mwir": {"range": ["3 um", "5 um"], "exposure": "1 ms"}}
        yield f"sweep {number} ({kind}, {item['material']})", overrides


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep", type=int, default=40, help="how many random cases")
    parser.add_argument("--skip-hard-cases", action="store_true")
    arguments = parser.parse_args()

    cases = [("six-scenes", {}, episode) for episode in range(6)]
    cases += [(name, hard_case(name), 0) for name in HARD_CASES] + [("combined", hard_case(*HARD_CASES), 0)]
    cases = cases * (not arguments.skip_hard_cases)
    cases += [(name, overrides, overrides["seed"]) for name, overrides in sweep(arguments.sweep)]
    print(f"{'case':50} episode  by frame  overall  temperature")
    for name, overrides, episode in cases:
        errors = check_episode(simcore.load_recipe("six-scenes", overrides), episode)
        by_frame, overall, kelvin = np.max(list(errors.values()), axis=0)
        verdict = "" if by_frame <= INTENSITY_BOUND and kelvin <= TEMPERATURE_BOUND else "  out of bounds"
        print(f"{name:50} {episode:7} {by_frame:9.3%} {overall:8.3%} {kelvin:10.3f} K{verdict}", flush=True)


if __name__ == "__main__":
    main()
