"""Readings and pixels are means over the exposure."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DARK, ORBIT, SIX_SCENES, lone

from simcore import RecipeError, simulate
from simcore.engine.simulator import simulator_for
from simcore.physics.exposure import Changes, instant_count, instants_of

PLATE = {"kind": "plate", "length": "1 m", "width": "2 m"}
TURNING = {"kind": "tumbling", "rate": "10 turns/s"}


def mean_over(curve, start, length, count):
    return np.mean(curve(start + length * (np.arange(count) + 0.5) / count))


@given(st.floats(-2.5, 0.8), st.floats(-1.2, 0.2), st.floats(0.002, 0.26))
def test_instants_average_a_flat_face_and_a_glint_within_half_a_percent_of_the_peak(log_angle, start, roughness):
    """The exposure may hold the face's edge or the glint, or cut it short."""
    angle = 10**log_angle
    face, glint = (lambda x: np.maximum(np.sin(x), 0)), (lambda x: np.exp(-((x / roughness) ** 2) / 2))
    for curve, own, top in ((face, np.inf, np.pi / 2), (glint, roughness, 0)):
        count, peak = instant_count(Changes(angle, angle, own), 1), mean_over(curve, top - angle / 2, angle, 99_999)
        for first in (start * angle, start * roughness):
            exact = mean_over(curve, first, angle, 100 * count)
            assert mean_over(curve, first, angle, count) == pytest.approx(exact, abs=0.0051 * peak)


def test_bands_share_the_middle_of_their_exposures():
    offsets, weights = instants_of([0.3, 0.01], [3, 1])
    np.testing.assert_allclose(offsets, [-0.1, 0, 0.1])
    np.testing.assert_allclose(weights, [[1 / 3] * 3, [0, 1, 0]])


def test_six_scenes_needs_neither_averaging_nor_smear():
    simulator = simulator_for(SIX_SCENES)
    assert {len(simulator.curves.instants(name, 0).offsets) for name in SIX_SCENES.objects} == {1}
    assert simulator.recipe.sensor.smear == 0


def test_plate_that_turns_once_reads_its_mean_outline_in_the_long_band_alone():
    bands = {"visible": {"range": ["8 um", "12 um"]}, "lwir": {"exposure": "100 ms"}}
    settings = {"sensor.bands": bands, "sensor.aperture": "9 cm", "window.start": "0 s"}
    arrays = simulate(lone(PLATE, DARK | settings, wall="1 m", motion=TURNING))
    azimuth, elevation = (arrays[f"truth/parameters/motion.axis_{name}"][:, 0] for name in ("azimuth", "elevation"))
    axis = np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)], 1)
    sight = arrays["sensor/position"] - arrays["truth/position"]
    across = np.linalg.norm(np.cross(axis[:, None, None], sight), axis=-1) / np.linalg.norm(sight, axis=-1)
    radiance, (brief, long) = 0.8 * 38.50, np.moveaxis(arrays["truth/intensity"][:, 0], 2, 0)
    np.testing.assert_allclose(long, radiance * 2 * 2 / np.pi * across, rtol=0.005)
    np.testing.assert_allclose(brief, radiance * arrays["truth/projected_area"][:, 0], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(arrays["measured/irradiance"][:, 0, :, 1] * 9e5**2, long, rtol=0.02)


def test_reading_follows_the_cooling_and_the_range_within_an_exposure():
    """A foil cools by a quarter of its temperature in the second that it takes to pass an observer 10 km away."""
    crossing = ORBIT | {"semi_major_axis": "7010 km", "inclination": "110 deg", "true_anomaly": "-0.03 deg"}
    scene = {"scenes.orbit": {"path": {"true_anomaly": "-0.03 deg"}, "observers": [crossing] * 2}}
    settings = DARK | scene | {"sensor.aperture": "0.1 mm", "sensor.focal_length": "2 cm"}

    def arrays(start, rate):
        window = {"start": f"{start} s", "duration": "1 s", "frame_rate": f"{rate} Hz"}
        timing = {"window": window, "sensor.bands.lwir.exposure": f"{1 / rate} s"}
        return simulate(lone(PLATE, settings | timing, wall="20 um", initial_temperature="600 K"), [0])

    whole, parts = arrays(0.5, 1), arrays(0.005, 100)
    for name, combine in (("truth/intensity", np.mean), ("truth/electrons", np.sum)):
        assert whole[name][0, 0, 0, 1, 0] == pytest.approx(combine(parts[name][0, 0, 0, 1]), rel=0.005), name
    assert abs(parts["truth/electrons"][0, 0, 0, 1, 50] * 100 / whole["truth/electrons"][0, 0, 0, 1, 0] - 1) > 0.02


def test_fast_spin_about_an_axis_of_symmetry_takes_no_instants():
    can, spinning = {"kind": "cylinder", "radius": "1 m", "height": "2 m"}, {"kind": "sun", "spin_rate": "50 turns/s"}
    counts = [
        len(
            simulator_for(lone(shape, {"sensor.bands.lwir.exposure": "100 ms"}, motion=spinning)).curves.instants(
                "it", 0
            )[0]
        )
        for shape in (can, PLATE)
    ]
    assert counts[0] == 1 < 100 < counts[1]


def test_resolved_plate_that_spins_is_drawn_as_a_disc():
    observer = {"range": "10 km", "elevation": "90 deg"}
    settings = {"scenes.orbit.observers": {"0": observer, "1": observer}, "output.chip_size": 39, "model.facets": 128}
    settings |= {"sensor": {"pixels": [64, 70], "aperture": "5 mm"}, "sensor.bands.lwir.exposure": "100 ms"}
    spinning = {"kind": "nadir", "spin_rate": "5 turns/s"}
    arrays = simulate(lone(PLATE, DARK | settings, wall="1 m", motion=spinning), [0])
    counts = arrays["chips"][0, 0, 0, 1, 0] - 1100.0
    radius = 0.1 * np.hypot(*(np.indices(counts.shape) - 19))
    ring = (radius > 0.7) & (radius < 0.9)
    np.testing.assert_allclose(counts[ring] / counts[19, 19], 2 / np.pi * np.arcsin(0.5 / radius[ring]), atol=0.015)


def test_object_that_crosses_pixels_in_an_exposure_is_a_streak_unless_the_recipe_says_no():
    moving = {"release.speed": "8 m/s", "window.start": "0 s", "sensor.bands.lwir.exposure": "100 ms"}
    moving |= {f"scenes.orbit.observers.{view}.range": "10 km" for view in range(2)}
    by_default, sharp = (
        simulator_for(lone(PLATE, moving | own)).recipe.sensor for own in ({}, {"sensor.smear": False})
    )
    assert (8 <= by_default.smear <= 16, sharp.smear) == (True, 0)


@pytest.mark.parametrize(
    ("window", "exposure", "words"),
    [
        ({"duration": "4000 s", "frame_rate": "1 Hz"}, "1 s", "instants to average. The limit is 1,000,000"),
        ({"duration": "1000 s", "frame_rate": "0.001 Hz"}, "1000 s", "more than 300 s past the scene's start"),
    ],
)
def test_exposure_past_a_limit_is_refused(window, exposure, words):
    with pytest.raises(RecipeError, match=words):
        simulate(lone(PLATE, {"window": window, "sensor.bands.lwir.exposure": exposure}, motion=TURNING))
