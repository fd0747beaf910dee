import json
import math
from datetime import UTC, datetime

import astropy.units as u
import numpy as np
import pytest
from support import SIX_SCENES

from simcore import RecipeError, load_recipe
from simcore.recipe.catalogue import built_in_recipes
from simcore.recipe.merging import parse_assignment

TEXT = built_in_recipes()["six-scenes"].read_text()
CONE = "objects.real_target"


def test_values_are_held_in_si_units():
    assert SIX_SCENES.sensor.bands["lwir"].range == (8e-6, 12e-6)
    assert SIX_SCENES.objects["real_target"].motion.cone_rate.bounds == pytest.approx((1.8 * math.pi, 2.2 * math.pi))
    assert SIX_SCENES.scenes["scene_1"].start == datetime(2021, 3, 21, 3, 59, 55, tzinfo=UTC)


def test_resolved_recipe_reads_back_unchanged():
    recipe = load_recipe("six-scenes", {f"{CONE}.material.choice": ["aluminium", "black_paint"], f"{CONE}.class": "x"})
    assert load_recipe(json.loads(json.dumps(recipe.resolved()))) == recipe


def test_defaults_are_the_values_of_six_scenes():
    raw = SIX_SCENES.resolved()
    for table in ("model", "environment", "output"):
        del raw[table]
    raw["sensor"] = {"bands": raw["sensor"]["bands"]}
    assert load_recipe(raw) == load_recipe(SIX_SCENES, {"output.chip_size": "auto"})


@pytest.mark.parametrize(
    ("key", "plain", "spellings"),
    [
        ("sensor.pixel_pitch", "20 um", ["20 µm", "20 μm", "20 micron", "20 microns", "0.02mm", "2e-5 m", 20 * u.um]),
        ("sensor.pixel_pitch", "20 um", [" 20\N{NO-BREAK SPACE}um ", "20\N{NARROW NO-BREAK SPACE}um"]),
        (f"{CONE}.initial_temperature", "300 K", ["26.85 deg_C", "26.85 °C", "26.85°C", "26.85 degC"]),
        (f"{CONE}.initial_temperature", "263.15 K", ["-10 deg_C", "\N{MINUS SIGN}10 °C"]),
        (f"{CONE}.initial_temperature.normal", ["300 K", "5 K"], [["26.85 deg_C", "5 deg_C"]]),
        (f"{CONE}.motion.spin_rate", "360 deg/s", ["60 rpm", "60 RPM", "1 turn/s", "1 Hz", "1000 mHz", "360 °/s"]),
        ("materials.aluminium.specific_heat", "880 J/(kg K)", ["0.88 kJ/kg/K", "880 J/(kg·K)", "880 J kg-1 K-1"]),
        ("environment.solar_constant", "1361 W/m2", ["1361 W/m²", "1.361 kW/m^2", "1_361 W/m**2"]),
        ("scenes.scene_1.start", "2021-03-21T04:00:00Z", ["2021-03-21T12:00:00+08:00", "2021-03-20 23:00:00-05:00"]),
        ("window.frame_rate", "5 Hz", ["5 fps", "5 1/s", "300 / min"]),
        ("episodes", 1000, [np.int64(1000), 1e3, "1000"]),
        ("sensor.pixels", [64, 32], [(64, 32), np.array([64, 32])]),
    ],
)
def test_other_spellings_give_the_same_recipe(key, plain, spellings):
    for spelling in spellings:
        assert load_recipe(SIX_SCENES, {key: spelling}) == load_recipe(SIX_SCENES, {key: plain}), spelling


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        (f"{CONE}.initial_temperature", "0 K", "at least 1 K"),
        ("materials.aluminium.emissivity", 1.2, "at most 1"),
        (f"{CONE}.shape.radius", "-1 m", "at least 0.001 m"),
        ("sensor.bands.lwir.range", ["12 um", "8 um"], "backwards"),
        (f"{CONE}.wall", 2, 'has no unit. Write a length, such as "2 mm"'),
        (f"{CONE}.wall", "2 kg", "not one for a length"),
        (f"{CONE}.wall", "2 furlongz", "not one for a length"),
        (f"{CONE}.wall", "1,5 mm", "decimal point"),
        (f"{CONE}.wall", "1 500 mm", "ambiguous"),
        (f"{CONE}.motion.spin_rate", "54-126 deg/s", "KEY.uniform"),
        (f"{CONE}.motion.spin_rate", "54 to 126 deg/s", "KEY.uniform"),
        (f"{CONE}.initial_temperature", "20+1 K", "more than one number"),
        (f"{CONE}.wall", "2 (3 mm)", "not one for a length"),
        ("sensor.bands.lwir.exposure", "1e-60 s", "at least 1e-09 s"),
        (f"{CONE}.wall", "nan mm", "not a finite number"),
        (f"{CONE}.wall", ["1 mm", "2 mm"], "uniform"),
        (f"{CONE}.wall", {"uniform": ["2 mm", "1 mm"]}, "backwards"),
        (f"{CONE}.wall", {"uniform": ["2 mm"]}, "[low, high]"),
        (f"{CONE}.wall", {"unifrom": ["1 mm", "2 mm"]}, "Did you mean uniform?"),
        (f"{CONE}.shape.radius", {"normal": ["1 m", "1 m"]}, "can draw -3 m"),
        (f"{CONE}.internal_power", {"log_uniform": ["0 W", "1 W"]}, "above zero"),
        (f"{CONE}.motion.spin_rate", "5 1/s", "rotation rate"),
        (f"{CONE}.material", "aluminum", "Did you mean aluminium?"),
        (f"{CONE}.shape.kind", "spere", "Did you mean sphere?"),
        (f"{CONE}.weight", 2, "objects_per_episode"),
        (f"{CONE}.shape.raduis", "1 m", "Did you mean radius?"),
        ("sensor.focal_lenght", "2 m", "Did you mean focal_length?"),
        ("epsiodes", 3, "Did you mean episodes?"),
        ("objects.real_targte", False, "Did you mean real_target?"),
        ("sensor.track", "real_targte", "Did you mean real_target?"),
        ("sensor.read_noise", False, "not a plain number"),
        ("sensor.read_noise", float("inf"), "not a finite number"),
        ("sensor.gain", {"uniform": [1, 2]}, "must be a constant"),
        ("sensor.pixels", 256, "two values"),
        ("sensor.bands.lwir.exposure", "1 s", "between frames"),
        ("episodes", 0, "from 1"),
        ("episodes", 2.5, "whole number"),
        ("episodes", True, "whole number"),
        ("window.duration", "700 s", "spans 0 s to 725 s"),
        ("window.frame_rate", "100 kHz", "The limit is 100,000"),
        ("scenes.scene_2.start", "2021-03-21T04:00:00", "time zone"),
        ("scenes.scene_2.start", "21/03/2021", "not a date"),
        ("scenes.scene_2.observers", [], "empty"),
        ("scenes.scene_2.observers", SIX_SCENES.resolved()["scenes"]["scene_2"]["observers"][:1], "equally many"),
        ("scenes.scene_2.observers.1.raan", "3 m", "an angle"),
    ],
)
def test_mistake_is_refused_with_its_key_and_cause(key, value, words):
    with pytest.raises(RecipeError) as caught:
        load_recipe("six-scenes", {key: value})
    assert str(caught.value).startswith("six-scenes: ")
    assert key in str(caught.value)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("key", "value", "nearest"),
    [
        ("objects.real_targte.wall", "1 mm", "real_target"),
        ("sensor.bands.lwri.exposure", "1 ms", "lwir"),
        ("materials.aluminum.emissivity", 0.1, "aluminium"),
    ],
)
def test_change_to_a_misspelt_name_offers_the_nearest(key, value, nearest):
    with pytest.raises(RecipeError, match=rf"\Asix-scenes: {key.rpartition('.')[0]} is new.*mean {nearest}\?\Z"):
        load_recipe("six-scenes", {key: value})


@pytest.mark.parametrize("name", ["", ".", "/", "no/such.toml"])
def test_what_is_not_a_file_is_refused(name):
    with pytest.raises(RecipeError, match="neither a built-in recipe nor a file"):
        load_recipe(name)


def test_overrides_of_one_table_all_hold():
    pairs = [("window.frame_rate", "1 Hz"), ("window", {"duration": "2 s"}), ("window", {"start": "90 s"})]
    pairs += [("sensor.pixels", [8, 8]), ("sensor.pixels.1", 9), ("seed", 1), ("seed", 2)]
    recipe = load_recipe("six-scenes", pairs)
    assert (recipe.window.frames, recipe.window.start, recipe.sensor.pixels, recipe.seed) == (2, 90, (8, 9), 2)


def test_misspelt_key_in_a_file_is_refused(tmp_path):
    (tmp_path / "my.toml").write_text(TEXT.replace("focal_length", "focal_lenght"))
    with pytest.raises(
        RecipeError, match=r"my.toml: sensor.focal_lenght is not a setting. Did you mean focal_length\?"
    ):
        load_recipe(tmp_path / "my.toml")


def test_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    (tmp_path / "my.toml").write_text(TEXT.replace(" um", " µm"), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(tmp_path / "my.toml") == SIX_SCENES


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (TEXT.encode("utf-16"), "not UTF-8"),
        (b"episodes = 3\nwall = 2 mm", "line 2"),
        (b'extends = "my.toml"', "extends itself"),
        (b'extends = "six-scene"', "Did you mean six-scenes"),
        (b"", "episodes is missing"),
    ],
)
def test_unusable_file_is_refused_with_the_cause(tmp_path, contents, words):
    (tmp_path / "my.toml").write_bytes(contents)
    with pytest.raises(RecipeError, match=words):
        load_recipe(tmp_path / "my.toml")


def test_extends_merges_tables_and_replaces_the_rest(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/root.toml").write_text('extends = "six-scenes"\nseed = 4\nrelease = false')
    (tmp_path / "base/middle.toml").write_text('extends = "root.toml"\nsensor.pixels = [8, 9]')
    (tmp_path / "my.toml").write_text("""
        extends = "base/middle.toml"
        sensor.bands.mlwir = false
        scenes.scene_2 = false
        objects.heavy_decoy = false
        objects.real_target.shape = { kind = "sphere", radius = "1 m" }
        objects.light_decoy_1.shape = { kind = "cylinder", radius.normal = ["1 m", "1 cm"] }
        objects.light_decoy_2.class = "light_decoy_1"
    """)
    recipe = load_recipe(tmp_path / "my.toml")
    assert (recipe.seed, recipe.release, recipe.sensor.pixels, recipe.sensor.gain) == (4, None, (8, 9), 100)
    assert list(recipe.sensor.bands) == ["lwir"]
    assert "scene_2" not in recipe.scenes
    assert recipe.classes == ["master_cabin", "real_target", "light_decoy_1"]
    assert recipe.resolved()["objects"]["real_target"]["shape"] == {"kind": "sphere", "radius": "1.0 m"}
    cylinder = recipe.objects["light_decoy_1"].shape
    assert (cylinder.radius.kind, cylinder.height.values) == ("normal", (1, 2))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("episodes=600", 600),
        ("window.frame_rate=5 Hz", "5 Hz"),
        ('window.frame_rate = "5 Hz"', "5 Hz"),
        ("sensor.pixels=[256,256]", [256, 256]),
        ("sensor.bands.lwir.range=[8 um, 9 um]", ["8 um", "9 um"]),
        ("output.full_frames=all", "all"),
        ("release=false", False),
    ],
)
def test_assignment_is_read_with_or_without_its_quotes(text, value):
    assert parse_assignment(text) == (text.partition("=")[0].strip(), value)


@pytest.mark.parametrize(
    ("duration", "rate", "frames"), [(15, 10, 150), (0.3, 10, 3), (0.31, 10, 4), (1.1, 50, 55), (1, 0.1, 1)]
)
def test_end_of_the_window_is_excluded(duration, rate, frames):
    recipe = load_recipe(SIX_SCENES, {"window.duration": f"{duration} s", "window.frame_rate": f"{rate} Hz"})
    assert recipe.window.frames == frames
