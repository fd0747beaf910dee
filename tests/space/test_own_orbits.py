"""Element sets, state vectors, companions, and scenes that are drawn."""

from datetime import UTC, datetime, timedelta
from importlib import resources

import numpy as np
import pytest
from skyfield.api import EarthSatellite, load
from skyfield.sgp4lib import TEME
from support import ORBIT, assert_same, lone, sight_of

import simcore
from simcore import RecipeError, simulate
from simcore.recognition.geometry import sun_direction

PLATE = {"kind": "plate", "length": "1 m", "width": "2 m"}
TIMESCALE = load.timescale(builtin=True)
VALLADO = [line[:69] for line in (resources.files("sgp4") / "SGP4-VER.TLE").read_text().splitlines() if line[0] in "12"]
SETS = {first[2:7]: [first, second] for first, second in zip(VALLADO[::2], VALLADO[1::2], strict=True)}


def on_tle(number, minutes=0, **path):
    start = EarthSatellite(*SETS[number], ts=TIMESCALE).epoch.utc_datetime() + timedelta(minutes=minutes, seconds=-10)
    return lone(PLATE, {"scenes.orbit": {"start": start, "path": {"kind": "tle"} | (path or {"lines": SETS[number]})}})


@pytest.mark.parametrize("number", ["00005", "06251", "08195", "28057"])
def test_position_is_vallados_verification_state(number):
    block = (resources.files("sgp4") / "tcppver.out").read_text().split(f"{int(number)} xx\n")[1].splitlines()
    minutes, *state = map(float, block[2].split()[:7])
    arrays = simulate(on_tle(number, minutes), [0])
    to_teme = TEME.rotation_at(EarthSatellite(*SETS[number], ts=TIMESCALE).epoch + minutes / 1440)
    np.testing.assert_allclose(to_teme @ arrays["truth/position"][0, 0, 0] / 1e3, state[:3], atol=1e-3)
    np.testing.assert_allclose(to_teme @ arrays["truth/velocity"][0, 0, 0] / 1e3, state[3:], atol=1e-6)


def test_observer_on_a_tle_and_objects_released_from_one_stay_with_sgp4():
    recipe = on_tle("06251")
    observer = {"kind": "tle", "lines": SETS["28057"]}
    changes = {"scenes.orbit.observers": [observer] * 2, "release.speed": "0.01 m/s", "window.start": "45.5 s"}
    arrays = simulate(simcore.load_recipe(recipe, changes), [0])
    when = TIMESCALE.from_datetime(recipe.scenes["orbit"].start + timedelta(seconds=45.5))
    path, seen_from = (EarthSatellite(*SETS[number], ts=TIMESCALE).at(when).position.m for number in ("06251", "28057"))
    np.testing.assert_allclose(arrays["sensor/position"][0, 0, 0], seen_from, atol=0.1)
    assert np.linalg.norm(arrays["truth/position"][0, 0, 0] - path) == pytest.approx(0.455, abs=0.05)


@pytest.mark.parametrize(
    "form",
    [
        "{0}\n{1}",
        "VANGUARD 1\r\n{0}  \r\n{1} \r\n\r\n",
        "0 VANGUARD 1\n  {0}\n  {1}    0.0  4320.0",
        "\ufeff{2}\n{3}",
        "{4}\n{5}",
    ],
    ids=["plain", "named", "indented", "blank-padded", "no-break"],
)
def test_element_set_as_it_is_pasted_or_saved_is_the_clean_one(tmp_path, form):
    lines = SETS["00005"]
    text = form.format(
        *lines, *(line.replace(" 00005", "     5") for line in lines), *(line.replace(" ", "\xa0") for line in lines)
    )
    (tmp_path / "a.tle").write_bytes(text.encode())
    for path in (
        {"file": str(tmp_path / "a.tle")},
        {"lines": text.lstrip("\ufeff")},
        {"lines": text.lstrip("\ufeff").splitlines()},
    ):
        recipe = on_tle("00005", **path)
        assert list(recipe.scenes["orbit"].path.lines) == lines
        assert simcore.load_recipe(recipe.resolved()) == recipe


def test_catalogue_is_searched_by_name_or_number(tmp_path):
    file = tmp_path / "all.txt"
    file.write_text("\n".join(line for number in ("00005", "06251") for line in (f"SAT {number[-1]}", *SETS[number])))
    for name in ("sat 1", 6251, "06251"):
        assert list(on_tle("06251", file=str(file), name=name).scenes["orbit"].path.lines) == SETS["06251"]
    changed = simcore.load_recipe(on_tle("00005"), {"scenes.orbit.path": {"file": str(file), "name": 6251}})
    assert list(changed.scenes["orbit"].path.lines) == SETS["06251"]
    assert simcore.load_recipe(changed, {"scenes.orbit.path.file": str(file)}) == changed
    with pytest.raises(RecipeError, match="cannot pick another object"):
        simcore.load_recipe(changed, {"scenes.orbit.path.name": "SAT 5"})
    first, second = SETS["00005"]
    for path, message in [
        ({"file": str(file)}, 'holds 2 element sets. Pick one, as in name = "SAT 5"'),
        ({"file": str(file), "name": "SAT1"}, "Did you mean SAT 1"),
        ({"lines": [first, second.replace("34.2682", "34.2683")]}, "mistyped line 2"),
        ({"lines": [" ".join(first.split()), second]}, "line 1 whose columns"),
        ({"lines": [first, SETS["06251"][1]]}, "two different objects"),
        ({"lines": [first]}, "holds no element set"),
        ({"lines": [first, second], "name": 6251}, "no object of that name or number"),
        ({"name": "a"}, "either lines or a file"),
        ({"line": [first, second]}, "Did you mean lines"),
    ]:
        with pytest.raises(RecipeError, match=rf"scenes\.orbit\.path.*{message}"):
            on_tle("00005", **path)


@pytest.mark.parametrize(("number", "days"), [("28872", 1), ("29141", 30), ("29141", 7000), ("22312", 3000)])
def test_decayed_element_set_is_refused_with_its_name_and_the_time(number, days):
    recipe = on_tle(number, days * 1440, lines=SETS[number], **{"max_age": "30 yr"} if days > 365 else {})
    with pytest.raises(
        RecipeError, match=rf"path \({number}\) has no position at {recipe.scenes['orbit'].start:%Y-%m-%d}.*SGP4 fails"
    ):
        simulate(recipe, [0])


def test_state_vector_is_the_orbit_of_its_elements_and_a_companion_keeps_its_place():
    arrays = simulate(lone(PLATE, {"window.start": "0 s"}), [0])
    position, velocity = (arrays[f"truth/{name}"][0, 0, 0] for name in ("position", "velocity"))
    state = {
        "kind": "state",
        "position": [f"{x / 1e3} km" for x in position],
        "velocity": [f"{x} m/s" for x in velocity],
    }
    by_state, by_elements = (
        simulate(lone(PLATE, {"scenes.orbit.path": path, "window.start": "33 s"}), [0]) for path in (state, ORBIT)
    )
    np.testing.assert_allclose(by_state["truth/position"], by_elements["truth/position"], atol=1e-3)

    position, velocity = (by_state[f"truth/{name}"][0, 0, 0] for name in ("position", "velocity"))
    local = np.array([vector / np.linalg.norm(vector) for vector in (velocity, np.cross(position, velocity), position)])
    azimuth, elevation = np.radians([20, 5])
    expected = 9e5 * np.array(
        [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    )
    np.testing.assert_allclose(local @ sight_of(by_state)[0], expected, atol=0.01)
    for speeds, message in [(["12 km/s", "0 m/s", "0 m/s"], "below escape"), (["1 m/s"] * 2, "list of x, y and z")]:
        with pytest.raises(RecipeError, match=message):
            simulate(lone(PLATE, {"scenes.orbit.path": state | {"velocity": speeds}}), [0])


def test_drawn_scenes_are_all_visible_and_store_what_was_flown_in_any_batch():
    turn = {"uniform": ["0 deg", "360 deg"]}
    anywhere = ORBIT | {"raan": turn, "true_anomaly": turn, "semi_major_axis": "9000 km"}
    scene = {
        "start": {"uniform": ["2025-01-01T00:00:00Z", "2026-01-01T01:00:00+01:00"]},
        "path": anywhere | {"semi_major_axis": "7000 km"},
    }
    recipe = lone(PLATE, {"episodes": 60, "window.start": "0 s", "scenes.orbit": scene | {"observers": [anywhere] * 2}})
    arrays = simulate(recipe)
    assert arrays["truth/visible"].all()
    anomaly = arrays["truth/episode_parameters/scenes.orbit.observers.1.true_anomaly"]
    np.testing.assert_allclose(
        arrays["sensor/position"][:, 1, 0, 2], 9e6 * np.sin(anomaly) * np.sin(np.radians(50)), atol=1e-3
    )

    start = arrays["truth/episode_parameters/scenes.orbit.start"]
    np.testing.assert_allclose(arrays["start_time"] / 1e9 - start, 37, atol=1e-5)
    assert np.ptp(start) > 300 * 86400
    assert start.min() >= datetime(2025, 1, 1, tzinfo=UTC).timestamp()
    sunward = np.sum(arrays["truth/position"][:, 0, 0] * sun_direction(start).T, axis=1) / 7e6
    is_clear = np.abs(sunward + 0.412) > 0.03
    np.testing.assert_array_equal(arrays["truth/sunlit"][is_clear, 0, 0], sunward[is_clear] > -0.412)

    alone = simulate(recipe, [41])
    assert_same(alone, {name: values[41:42] if len(values) == 60 else values for name, values in arrays.items()})
    assert simcore.load_recipe(recipe.resolved()) == recipe


def test_scene_that_no_draw_can_see_is_refused_by_its_rule():
    opposite = ORBIT | {"true_anomaly": {"uniform": ["170 deg", "190 deg"]}}
    with pytest.raises(RecipeError, match=r"observers\.0 has the Earth between .* all 100 draws"):
        simulate(lone(PLATE, {"scenes.orbit.observers": [opposite] * 2}), [0])
    with pytest.raises(RecipeError, match="needs an orbit"):
        simcore.load_recipe("six-scenes", {"objects.real_target.initial_temperature": "settled"})
    with pytest.raises(RecipeError, match="meets the ground"):
        simulate(
            lone(
                PLATE,
                {"scenes.orbit.path": {"eccentricity": 0.2, "true_anomaly": "180 deg"}},
                initial_temperature="settled",
            ),
            [0],
        )
