import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from support import KNOWN, SIX_SCENES, simcore_command, tiny

import simcore
from simcore.engine.flights import flight_of

HOSTILE = ["</script><script>alert(1)</script>", '"><img src=x onerror=alert(2)> $\\nothing$']


def player_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


@pytest.mark.parametrize("episode", [1, 5])
def test_page_is_self_contained_with_labels_on_the_objects_and_names_as_text(stored, altered, tmp_path, episode):
    data = altered(stored, edit=lambda manifest: manifest.update(classes=HOSTILE))
    simcore_command("view", data.folder, "-o", tmp_path / "page.html", "--episode", episode)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count("<script") == 2
    assert not re.search(r'<img src=x|(src|href)="(?!data:)|https?:', page)
    assert page.count("data:image/svg") == 4

    player = player_of(page)
    assert [one["name"] for one in player["objects"]] == [HOSTILE[label] for label in data[episode]["label"]]
    assert len(player["sequences"]) == 4
    for sequence in player["sequences"]:
        picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(sequence["frames"][3].partition(",")[2]))))
        assert len(sequence["chips"]) == 2
        for row, column in (np.array(places[3], int) for places in sequence["places"]):
            assert picture[row, column] >= 0.9 * picture[row - 3 : row + 4, column - 3 : column + 4].max()
            assert picture[row, column] > 2 * np.median(picture)


def test_flagged_readings_change_no_plot_and_are_named(stored, altered, tmp_path):
    def page_with(reading):
        def change(shard):
            for name, where in {"saturated": np.s_[:, 0, :, 0, 1:], "blended": np.s_[:, 1, 0, 1, 2]}.items():
                shard[f"measured/{name}"][where], shard["measured/irradiance"][where] = True, reading

        simcore.view(altered(stored, change), tmp_path / "page.html")
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    page = page_with(1e-3)
    assert re.findall('data:image/svg.*?"', page) == re.findall('data:image/svg.*?"', page_with(np.nan))
    assert "flagged readings: 6 saturated, 1 blended." in page
    assert "left out whole: 7 saturated." in page
    assert player_of(page)["sequences"][0]["flags"] == {"saturated": [[1, 2, 3], []], "blended": [[], []]}


def test_page_of_a_bare_dataset_says_what_is_left_out(tmp_path, altered):
    bare = {"output": {"truth": "none", "chip_size": 0, "full_frames": 0}, "sensor.bands.mlwir": False}
    data = simcore.generate(tiny(bare), tmp_path / "data")
    simcore.view(data, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "leaves them out" in page
    assert "chips" not in player_of(page)["sequences"][0]

    simcore.view(altered(data, edit=lambda manifest: manifest.update(simulation_version=0)), tmp_path / "old.html")
    assert "simulation_version 0" in (tmp_path / "old.html").read_text(encoding="utf-8")
    with pytest.raises(simcore.DatasetError, match="no episode 7"):
        simcore.view(data, tmp_path / "page.html", 7)


def test_flight_has_its_known_apogee_and_lighting():
    flight = flight_of(SIX_SCENES, 4)
    assert flight.altitude.max() / 1e3 == pytest.approx(KNOWN["scene5/arc"]["value"]["apogee_km"], abs=0.5)
    changes = flight.time[1:][np.diff(flight.sunlit > 0.5)]
    np.testing.assert_allclose(changes, KNOWN["scene5/lighting"]["value"]["transitions_s"], atol=5)


def test_flight_in_orbit_is_one_turn():
    orbit = SIX_SCENES.resolved()["scenes"]["scene_1"]["observers"][0] | {"true_anomaly": "0 deg"}
    flight = flight_of(tiny({"scenes.scene_1.path": orbit}), 0)
    assert flight.time[-1] == pytest.approx(6052.4, abs=0.1)
    np.testing.assert_allclose(flight.path[:, -1], flight.path[:, 0], atol=0.01)
