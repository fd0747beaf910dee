"""Histories, ages and types of element sets, OMM, and leap seconds. No kernel runs."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sgp4.io import fix_checksum
from skyfield.api import EarthSatellite, load
from support import lone

from simcore import DatasetWarning, RecipeError, load_recipe
from simcore.engine.cast import Cast
from simcore.engine.scenes import stages_of
from simcore.recipe.scenes import Omm, Tle
from simcore.space.ephemeris import Epoch
from simcore.space.satellites import Satellite

TIMESCALE = load.timescale(builtin=True)
START = datetime(2025, 3, 1, tzinfo=UTC)
EPOCH = Epoch(START)
POSITION = [1785.617, 5003.193, 4699.818]  # km, of `lines()` at START
FIELDS = {
    "OBJECT_NAME": "TESTSAT",
    "EPOCH": "2025-03-01T00:00:00.000000",
    "MEAN_MOTION": 14.5,
    "ECCENTRICITY": 0.001,
    "INCLINATION": 60,
    "RA_OF_ASC_NODE": 40,
    "ARG_OF_PERICENTER": 20,
    "MEAN_ANOMALY": 30,
    "NORAD_CAT_ID": 90001,
    "BSTAR": 1e-5,
}
OTHER = FIELDS | {"OBJECT_NAME": "OTHER", "NORAD_CAT_ID": 270000001, "MEAN_ANOMALY": 120}
OTHER_POSITION = [-5642.433, -1731.479, 3953.323]


def lines(epoch=25060.0, anomaly=30, number="90001", kind=0):
    return [
        fix_checksum(f"1 {number}U 20001A   {epoch:014.8f}  .00000000  00000-0  10000-4 {kind}  999"),
        fix_checksum(f"2 {number}  60.0000  40.0000 0010000  20.0000 {anomaly:8.4f} 14.50000000    1"),
    ]


def on(start=START, kind="tle", **path):
    recipe = lone(
        {"kind": "sphere", "radius": "1 m"}, {"scenes.orbit": {"start": start, "path": {"kind": kind} | path}}
    )
    assert load_recipe(json.loads(json.dumps(recipe.resolved()))) == recipe
    return recipe


def position(recipe, lenient=False):
    return stages_of(recipe, lenient)[0].knots()[0, :3, 0, 0] / 1e3


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "orbit").write_bytes((text if isinstance(text, str) else "\n".join(text)).encode())
        return str(tmp_path / "orbit")

    return save


def test_history_gives_the_set_nearest_the_start_also_after_the_start_changes(saved):
    file = saved(["SAT", *lines(25070, 200), *lines(25050, 100), *lines(anomaly=31), *lines(), *lines(25070, 200)])
    for name in {}, {"name": "sat"}, {"name": 90001}:
        recipe = on(file=file, **name)
        np.testing.assert_allclose(position(recipe), POSITION, atol=1e-3)
    later = START + timedelta(days=5.1)
    moved = load_recipe(recipe, {"scenes.orbit.start": later})
    np.testing.assert_array_equal(position(moved), position(on(later, lines=lines(25070, 200))))


def test_each_drawn_start_gets_its_own_nearest_set():
    sets = [lines(25050 + 10 * number, 100 * number) for number in range(3)]
    span = {"uniform": [START - timedelta(days=12), START + timedelta(days=12)]}
    recipe = on(span, lines=[line for pair in sets for line in pair])
    cast = Cast(recipe, np.arange(12))
    flown = stages_of(recipe)[0].fly(cast, cast.scenes[0]).bodies[0, :3, 0].T
    satellites, used = [EarthSatellite(*pair, ts=TIMESCALE) for pair in sets], set()
    for start, found in zip(cast.scenes[0].values["start"], flown, strict=True):
        when = TIMESCALE.from_datetime(datetime.fromtimestamp(start, UTC))
        used.add(nearest := min(satellites, key=lambda one, when=when: abs(one.epoch - when)))
        np.testing.assert_allclose(found, nearest.at(when).position.m, atol=0.01)
    assert len(used) == 3


def test_objects_that_share_a_name_or_a_number_are_not_taken_for_a_history(saved):
    with pytest.raises(RecipeError, match=r"2 objects of that name.*90001, 90002"):
        on(file=saved(["DEB", *lines(), "DEB", *lines(25061, number="90002")]), name="DEB")
    file = saved(["A", *lines(), "B", *lines(anomaly=120)])
    with pytest.raises(RecipeError, match="several objects with one number"):
        on(file=file)
    np.testing.assert_allclose(position(on(file=file, name="A")), POSITION, atol=1e-3)


@pytest.mark.parametrize("name", [112345, "112345", "B2345", "b2345"])
def test_alpha_5_number_is_found_in_either_spelling(saved, name):
    recipe = on(file=saved(lines() + lines(anomaly=120, number="B2345")), name=name)
    np.testing.assert_allclose(position(recipe), OTHER_POSITION, atol=1e-3)


def test_set_for_sgp4_xp_loads_but_is_flown_only_for_a_stored_dataset():
    for recipe in on(lines=lines(kind=4)), on(kind="omm", sets=[FIELDS | {"EPHEMERIS_TYPE": 4}]):
        with pytest.raises(RecipeError, match=r"scenes\.orbit\.path .* type 4, so it is for SGP4-XP"):
            stages_of(recipe)
        np.testing.assert_allclose(position(recipe, lenient=True), POSITION, atol=1e-3)
    np.testing.assert_allclose(position(on(lines=lines() + lines(anomaly=9, kind=4))), POSITION, atol=1e-3)


@pytest.mark.parametrize("side", [-1, 1])
def test_age_of_weeks_is_a_warning_and_of_years_a_refusal_unless_max_age_allows_it(side):
    def aged(days, **keys):
        return on(START + timedelta(days=side * days), lines=lines(), **keys)

    stages_of(aged(13))
    with pytest.warns(DatasetWarning, match="an age of 30 days"):
        stages_of(aged(30))
    with pytest.raises(RecipeError, match=r"an age of 10 years, and max_age is 365\.25 days"):
        stages_of(aged(3652))
    with pytest.raises(RecipeError, match="an age of 3 days, and max_age is 2 days"):
        stages_of(aged(3, max_age="2 days"))
    np.testing.assert_array_equal(position(aged(3652, max_age="11 years")), position(aged(3652), lenient=True))
    stages_of(aged(30), lenient=True)


def test_drawn_start_is_refused_for_a_gap_in_the_history_that_it_can_fall_into():
    ends, path = [START, START + timedelta(days=40)], {"lines": lines() + lines(25100), "max_age": "1 week"}
    with pytest.raises(RecipeError, match=r"2025-03-21.*an age of 20 days"):
        stages_of(on({"uniform": ends}, **path))
    assert stages_of(on({"choice": ends}, **path))[0].is_perturbed


def test_observers_set_is_checked_too_and_does_not_perturb_the_path():
    observers = {"scenes.orbit.observers": [{"kind": "tle", "lines": lines(20060)}]}
    recipe = lone({"kind": "sphere", "radius": "1 m"}, observers)
    with pytest.raises(RecipeError, match=r"observers\.0 .*max_age"):
        stages_of(recipe)
    assert not stages_of(recipe, lenient=True)[0].is_perturbed


def test_max_age_outlives_new_sets_and_is_stored_only_if_stated(saved):
    changed = load_recipe(on(lines=lines(), max_age="2 d"), {"scenes.orbit.path.file": saved(lines(25061))})
    assert changed == on(lines=lines(25061), max_age="48 h")
    path = on(lines=lines()).resolved()["scenes"]["orbit"]["path"]
    assert list(path.items()) == [("kind", "tle"), ("name", "90001"), ("lines", lines())]


def test_object_keeps_moving_through_a_leap_second():
    def knots(start):
        return stages_of(on(start, lines=lines(16366.5)))[0].knots()[:, :, 0, 0]

    before = knots("2016-12-31T23:59:57Z")
    np.testing.assert_allclose(np.linalg.norm(np.diff(before[:, :3], axis=0), axis=1) / 10, 7491, atol=1)
    np.testing.assert_allclose(knots("2017-01-01T00:00:06Z")[0], before[1], atol=1e-3)  # 10 s later


def kvn(messages):
    rows = [f"{key:20}= {value}{' [deg]' * (key == 'INCLINATION')}" for one in messages for key, value in one.items()]
    return "\r\n".join(["CCSDS_OMM_VERS = 2.0", "COMMENT a = b", *rows]).replace(
        "03-01T00:00:00.000000", "060T00:00:00Z"
    )


def xml(messages, namespace=""):
    data = ["".join(f"<{key}>{value}</{key}>" for key, value in one.items()) for one in messages]
    body = "".join(f"<omm><body><segment><data>{one}</data></segment></body></omm>" for one in data)
    return f'<?xml version="1.0" encoding="UTF-8"?><ndm{namespace}>{body}</ndm>'


def table(messages, delimiter=","):
    return "\n".join(delimiter.join(map(str, row)) for row in [messages[0], *(one.values() for one in messages)])


@pytest.mark.parametrize(
    "encode",
    [
        kvn,
        xml,
        lambda messages: xml(messages, ' xmlns="urn:ccsds:schema:ndmxml"'),
        json.dumps,
        lambda messages: json.dumps([{key: str(value) for key, value in one.items()} for one in messages]),
        table,
        lambda messages: f"\ufeffsep=;\nMy orbits\n{table(messages, ';').replace('14.5', '14,5')}\n;;\nTwo objects",
    ],
    ids=["kvn", "xml", "namespace", "json", "json-text", "csv", "spreadsheet"],
)
def test_omm_in_any_encoding_is_flown_as_its_tle(saved, encode):
    np.testing.assert_allclose(position(on(kind="omm", file=saved(encode([FIELDS])))), POSITION, atol=1e-3)
    file = saved(encode([FIELDS | {"EPOCH": "2025-02-20T00:00:00"}, OTHER, FIELDS]))
    for name, expected in ("testsat", POSITION), (270000001, OTHER_POSITION):
        np.testing.assert_allclose(position(on(kind="omm", file=file, name=name)), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(FIELDS | {"MEAN_ELEMENT_THEORY": "SGP4-XP"}), "MEAN_ELEMENT_THEORY = SGP4-XP"),
        (json.dumps(FIELDS | {"REF_FRAME": "EME2000"}), "REF_FRAME = EME2000"),
        (json.dumps(FIELDS | {"TIME_SYSTEM": "TAI"}), "TIME_SYSTEM = TAI"),
        (json.dumps(FIELDS | {"BSTAR": None}), "without BSTAR"),
        (json.dumps(FIELDS | {"ECCENTRICITY": "nan"}), "ECCENTRICITY = nan"),
        (table([FIELDS | {"EPOCH": "3/1/2025 0:00"}]), "spreadsheet may have changed"),
        (table([FIELDS | {"OBJECT_NAME": "A, B"}]), "more cells than headings"),
        (table([FIELDS, OTHER]), 'Pick one, as in name = "TESTSAT"'),
        (xml([FIELDS])[:-9], "cut short"),
        ("\n".join(lines()), 'Write kind = "tle"'),
        ("[1, 2]", "no mean elements"),
    ],
)
def test_omm_that_sgp4_cannot_fly_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(RecipeError, match=rf"scenes\.orbit\.path .*{message}"):
        on(kind="omm", file=saved(text))


@given(st.integers(0, 2 * 10**8), st.integers(0, 359))
def test_omm_and_tle_of_one_set_agree_at_any_epoch(ticks, anomaly):
    fields = FIELDS | {"EPOCH": (START + timedelta(microseconds=864 * ticks)).isoformat(), "MEAN_ANOMALY": anomaly}
    flights = Tle(kind="tle", lines=lines(25060 + ticks / 1e8, anomaly)), Omm(kind="omm", sets=[fields])
    np.testing.assert_allclose(*(Satellite(one).states(EPOCH, np.zeros(1)) for one in flights), atol=1e-3)
