"""A mesh against an independent ray cast, its cost against convex bodies, and the cost of the detector's effects."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation
from timing import print_machine, ratios, spread, take_turns, timed

import simcore
from simcore.bench.reference.rays import outline_area

FLAWS = {"gain_nonuniformity": 0.03, "offset_nonuniformity": 200, "dead_pixels": 0.001, "hot_pixels": 0.001}
FLAWS |= {"dark_current": "1e5 electron/s", "jitter": "3 urad", "smear": True}


def recipe_of(shape: dict, episodes: int) -> simcore.Recipe:
    """Five of six-scenes' painted, precessing objects, with another shape."""
    objects = simcore.load_recipe("six-scenes").resolved()["objects"]
    alike = dict.fromkeys(objects, objects["light_decoy_2"] | {"shape": shape})
    resolved = simcore.load_recipe("six-scenes", {"episodes": episodes, "output.chip_size": 0}).resolved()
    return simcore.load_recipe(resolved | {"objects": alike})


def areas(file: Path, directions: int, rays: int) -> None:
    recipe = recipe_of({"kind": "mesh", "file": str(file), "unit": "m"}, -(-directions // 10))
    print(f"Preparing {file.name}: {timed(lambda: simcore.simulate(recipe, [])):.1f} s")
    arrays, corners = simcore.simulate(recipe), trimesh.load_mesh(file, process=False).triangles
    sights = arrays["sensor/position"][:, None, :, 0] - arrays["truth/position"][:, :, None, 0]
    turns = Rotation.from_quat(arrays["truth/attitude"][:, :, 0].repeat(2, axis=1).reshape(-1, 4))
    expected = [outline_area(corners, sight, rays) for sight in turns.inv().apply(sights.reshape(-1, 3))]
    errors = arrays["truth/projected_area"][..., 0].ravel() / expected - 1
    print(
        f"Projected area from {len(errors)} directions: mean {errors.mean():+.2%}, "
        f"RMS {errors.std():.2%}, worst {np.abs(errors).max():.2%}"
    )


def costs(file: Path, rounds: int) -> None:
    shapes = {"mesh": {"kind": "mesh", "file": str(file), "unit": "m"}, "sphere": {"kind": "sphere", "radius": "1 m"}}
    shapes["cylinder"] = {"kind": "cylinder", "radius": "1 m", "height": "2 m"}
    shapes["box_wing"] = {"kind": "box_wing"} | dict.fromkeys(
        ("length", "width", "height", "wing_length", "wing_width"), "1 m"
    )
    shapes["fragment"] = {"kind": "fragment", "radius": "1 m", "half_angle": "45 deg"}
    recipes = {name: recipe_of(shape, 256) for name, shape in shapes.items()}

    def seconds(recipe: simcore.Recipe) -> float:
        simcore.simulate(recipe, [0])
        return timed(lambda: simcore.simulate(recipe))

    times = take_turns({name: lambda _, one=one: seconds(one) for name, one in recipes.items()}, rounds)
    for name, values in times.items():
        print(
            f"{name:9} {spread([1280 / value for value in values], 0)} objects/s, "
            f"{spread(ratios(values, times['sphere']))} times the sphere's time"
        )


def flaws(rounds: int) -> None:
    recipes = {
        name: simcore.load_recipe("six-scenes", {"sensor": sensor})
        for name, sensor in (("plain", {}), ("flawed", FLAWS))
    }

    def seconds(recipe: simcore.Recipe, episode: int) -> float:
        simcore.render(recipe, 0, 0, 0, 0)
        return timed(
            lambda: [len(simcore.render(recipe, 1 + episode, frame=slice(n, n + 10))) for n in range(0, 150, 10)]
        )

    times = take_turns({name: lambda number, one=one: seconds(one, number) for name, one in recipes.items()}, rounds)
    cost = ratios(times["flawed"], times["plain"])
    print(f"1024² frames with all detector effects take {spread(cost, 2)} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesh", type=Path, help="An STL, OBJ, PLY or GLB file in metres.")
    parser.add_argument("--directions", type=int, default=300)
    parser.add_argument("--rays", type=int, default=1024, help="A side of the ray cast.")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print_machine("trimesh", "embreex")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        areas(options.mesh, options.directions, options.rays)
        costs(options.mesh, options.rounds)
    flaws(options.rounds)
