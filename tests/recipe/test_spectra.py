"""Responses and reflectances, as points, files and standard filters."""

import json

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from support import SIX_SCENES

from simcore import RecipeError, load_recipe
from simcore.recipe.spectra import read_reflectance, read_response, written

CURVE = ((8e-6, 0.0), (8.5e-6, 0.25), (10e-6, 0.8), (12.5e-6, 0.0))
BAND = "sensor.bands.lwir"


def band(overrides, base=SIX_SCENES):
    recipe = load_recipe(base, {f"{BAND}.{key}": value for key, value in overrides.items()})
    assert load_recipe(json.loads(json.dumps(recipe.resolved()))) == recipe
    return recipe.sensor.bands["lwir"]


@pytest.fixture
def saved(tmp_path):
    def save(text, **keys):
        (tmp_path / "table").write_bytes(text if isinstance(text, bytes) else text.encode())
        return {"file": str(tmp_path / "table")} | keys

    return save


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("80000 0\n85000 .25\n100000 8.0D-1\n125000 0.\n", {"unit": "Å"}),
        (
            "# Filter 3, 2 passes\nwavelength  response\n------ -----\n8 0\n8.5 .25 # knee\n10 .8\n12.5 0",
            {"unit": "µm"},
        ),
        ('# Units:\n#  "lambda" is in Angstroms\n# 10 um band\n\n8e4 0\n8.5e4 .25\n\n1e5 .8\n1.25e5 0\n', {}),
        ("# W9 RSR uncertainty (parts per thousand)\n8 0 707\n8.5 .25 90\n10 .8 3\n12.5 0 999\n", {"unit": "microns"}),
        (
            "\ufeffsep=;\r\nMy filter;\r\nWavelength (nm);T (%)\r\n12500;0\r\n10000;80,0\r\n8500;25\r\n8000;0\r\n;\r\n",
            {},
        ),
        ('Wavelength [µm],T\n"8,0",0%\n"8,5",25%\n10,80%\n"12,5",0%\nMeasured in May,\n', {}),
        (",wavelength_um,response\n0,8,0\n1,8.5,0.25\n2,10,0.8\n3,12.5,0\n", {}),
        ("Wavelength\tT\nnm\t%\n8000\t-0.3\n8500\t25\n9000\t\n10000\t80\n12500\t0\n", {}),
        ("Wavenumber (cm⁻¹),T\n800,0\n1000,80\n1176.470588235294,25\n1250,0\n", {}),
        ("wl (um),B1,B2\n7,1,\n8,1,0\n8.5,0,.25\n10,,.8\n12.5,,0\n", {"column": "b2"}),
        ("0 0 0\n8 1 0\n8.5 1 5\n10 1 16\n12.5 1 0\n9999 0 0", {"unit": "um", "column": 3, "full_scale": 20}),
        ("Wellenlänge (µm);T\n8;0\n8,5;0,25\n10;0,8\n12,5;0".encode("cp1252"), {"unit": "um"}),
    ],
)
def test_table_as_it_is_published_or_saved_is_the_clean_one(saved, text, keys):
    assert read_response(saved(text, **keys)) == CURVE


@pytest.mark.parametrize("kind", ["fits", "ascii.ecsv", "votable"])
def test_formats_that_state_their_unit_need_none(tmp_path, kind):
    wavelength, share = np.transpose(CURVE)
    table = Table(
        {"WAVELENGTH": wavelength * (1e10 if kind == "fits" else 1e9), "THROUGHPUT": share, "ERROR": share / 9}
    )
    table["WAVELENGTH"].unit = "nm"
    table.write(tmp_path / "table", format=kind)
    if kind == "fits":
        fits.setval(tmp_path / "table", "TUNIT1", value="ANGSTROMS", ext=1)
    assert band({"response": {"file": str(tmp_path / "table")}}).response == CURVE


@pytest.mark.parametrize(
    "raw",
    [
        [["12.5 um", 0], ["10 um", 80], ["8500 nm", 25], ["80000 Å", -0.2]],
        [["8 um", 0], ["8.5 um", "25 %"], ["1000 1/cm", "80%"], ["800 cm-1", 0]],
        {"points": [[8, 0], [8.5, 0.25], [10, 0.8], [12.5, 0]], "unit": "um"},
    ],
)
def test_typed_points_are_read_as_a_table_is(raw):
    assert band({"response": raw}).response == CURVE


def test_repeated_wavelength_is_a_step_in_either_direction():
    points = [["8 um", 0], ["8 um", 1], ["10 um", 1], ["10 um", 0.5], ["12 um", 0.5]]
    assert band({"response": points}) == band({"response": points[::-1]})
    assert band({"response": points}).centre == pytest.approx((2 * 9e-6 + 11e-6) / 3)


def test_table_per_unit_energy_weights_power_as_published(saved):
    table = "3 0.5\n5 0.5\n"
    points = read_response(saved(table, unit="um", per="energy"))
    fine = np.linspace(3e-6, 5e-6, 1001)
    np.testing.assert_allclose(np.interp(fine, *np.transpose(points)), 0.5 * 3e-6 / fine, rtol=1e-4)
    noted = "# Response per erg\n" + table
    assert read_response(saved(noted, unit="um")) == points
    assert read_response(saved(noted, unit="um", per="photon")) == ((3e-6, 0.5), (5e-6, 0.5))


def test_standard_filter_is_bessells_v():
    """Bessell 1990, PASP 102, 1181, Table 2."""
    visual = band({"filter": "Bessell-v"})
    assert visual.range == (4.7e-7, 7e-7)
    assert (visual.response[1], visual.response[6]) == ((4.8e-7, 0.03), (5.3e-7, 1.0))


def test_long_and_wide_tables_are_read_and_longer_ones_refused(saved):
    rows = [f"{length:.6f} 0.5" for length in np.geomspace(0.1, 1000, 5000)]
    wide = band({"response": saved("\n".join(rows), unit="um")})
    assert (len(wide.response), wide.range) == (5000, (1e-7, 1e-3))
    for raw in saved("8 1\n" * 200_000, unit="um"), [["8 um", 1]] * 100_001:
        with pytest.raises(ValueError, match="100,000"):
            read_response(raw)


def test_reflectance_keeps_its_zeros_and_a_file_lies_beside_its_recipe(tmp_path):
    (tmp_path / "paint.txt").write_text(
        "X Units: Wavelength (micrometers)\nY Units: Reflectance (percent)\n\n14 0\n12 0\n2 0.9\n0.4 0\n0.3 0\n"
    )
    (tmp_path / "my.toml").write_text('extends = "six-scenes"\nmaterials.aluminium.reflectance.file = "paint.txt"')
    recipe = load_recipe(tmp_path / "my.toml")
    (tmp_path / "paint.txt").unlink()
    assert recipe.materials["aluminium"].reflectance == ((3e-7, 0), (4e-7, 0), (2e-6, 0.009), (12e-6, 0), (14e-6, 0))
    assert load_recipe(recipe.resolved()) == recipe
    assert load_recipe(recipe, {"materials.aluminium.reflectance": False}) == SIX_SCENES


def test_recipe_without_spectra_resolves_as_stored_datasets_have_it():
    resolved = SIX_SCENES.resolved()
    assert list(resolved["sensor"]["bands"]["lwir"]) == ["response", "range", "exposure"]
    assert "reflectance" not in resolved["materials"]["aluminium"]


@pytest.mark.parametrize(
    "inherited", ['filter = "bessell-V"', 'response = { file = "a", unit = "nm", per = "energy" }']
)
def test_new_range_filter_or_response_replaces_the_inherited_one(tmp_path, saved, inherited):
    (tmp_path / "a").write_text("400 1\n500 1")
    (tmp_path / "base.toml").write_text(f'extends = "six-scenes"\n{BAND}.{inherited}')
    file = saved("wavelength (um),T\n8,0\n8.5,.25\n10,.8\n12.5,0")["file"]
    for base in tmp_path / "base.toml", load_recipe(tmp_path / "base.toml"):
        assert band({"exposure": "1 us"}, base).range[1] < 1e-6
        assert band({"range": ["3 um", "5 um"]}, base).passband == (3e-6, 5e-6)
        assert band({"response.file": file}, base).passband == CURVE
        assert band({"filter": "twomass-J"}, base) == band({"filter": "twomass-J"})


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("8 1\n9 1", {}, "needs a unit.* from 8 to 9"),
        ("8000 1\n9000 1", {"unit": "um"}, "Check its unit"),
        ("8 1\n9 1", {"unit": "kg"}, 'the unit "kg"'),
        ("wave (nm),T\n800,1\n900,1", {"unit": "um"}, "but the file heads"),
        ("wl (um),B1,B2\n8,1,0\n9,1,1", {}, r"several columns.*2 \(B1\), 3 \(B2\)"),
        ("wl (um),B1,B2\n8,1,0\n9,1,1", {"column": "B3"}, "no column B3"),
        ("wl (um),OD\n8,4\n9,0.1", {}, "Convert it"),
        ("wl (um),T\n8,1\n9,0.5x\n10,1", {}, 'line 3 has "0.5x"'),
        ("wl (um),T\n8,1\n9,1\n10,0.5x", {}, 'line 4 has "0.5x"'),
        ("wl (um),T\n#DIV/0!,1\n9,1\n10,1", {}, 'line 2 has "#DIV/0!"'),
        ("wl (um),T\n8,1\n9,1\n,0.5", {}, "0.5 has no wavelength"),
        ("wl (nm);T\n8,000;0.5\n9,000;1", {}, "8,000 is ambiguous"),
        ("8 1.4\n9 1", {"unit": "um"}, "peaks at 1.4.*full_scale"),
        ("8 1\n9 -0.5", {"unit": "um"}, "-0.5 at 9 µm"),
        ("8 1\n10 1\n9 1\n12 1", {"unit": "um"}, "9 µm out of order"),
        ("8 0\n9 0\n9 1\n9 0", {"unit": "um"}, "0 everywhere"),
        ("# per energy, not per photon\n8 1\n9 1", {"unit": "um"}, "both photons and energy"),
        ("8 1\n9 1", {"unit": "um", "per": "watt"}, '"photon" or "energy"'),
        ("8 1\n9 1", {"units": "um"}, "Did you mean unit"),
        ("8 1", {"unit": "um"}, "has 1 point"),
        ("", {}, "without two columns"),
        ("8 1\n9 1".encode("utf-16"), {}, "CSV UTF-8"),
        ("SIMPLE  =  T", {}, "no readable table"),
    ],
)
def test_table_that_is_wrong_or_ambiguous_is_refused_with_its_cause(saved, text, keys, message):
    with pytest.raises(RecipeError, match=rf"{BAND}\.response .*{message}"):
        band({"response": saved(text, **keys)})


def test_filter_must_exist_and_stand_alone():
    with pytest.raises(RecipeError, match="Did you mean bessell-V"):
        band({"filter": "besell-V"})
    with pytest.raises(RecipeError, match="both a filter and a response"):
        band({"filter": "bessell-V", "response": written(CURVE)})


@given(
    st.lists(st.tuples(st.integers(100, 90_000), st.just(0) | st.floats(1e-12, 1)), max_size=12),
    st.sampled_from(["photon", "energy"]),
    st.sampled_from([1, 100]),
)
def test_reading_keeps_the_peak_and_reading_again_changes_nothing(rows, per, scale):
    rows = [[length, share * scale] for length, share in sorted([*rows, (99, 0.5), (90_001, 0.1)])]
    response = read_response({"points": rows, "unit": "nm", "per": per})
    reflectance = read_reflectance({"points": rows[::-1], "unit": "nm"})
    for points, read in (response, read_response), (reflectance, read_reflectance):
        assert read(written(points)) == points
        assert max(share for _, share in points) == pytest.approx(max(share for _, share in rows) / scale)
        assert np.all(np.diff([length for length, _ in points]) >= 0)
