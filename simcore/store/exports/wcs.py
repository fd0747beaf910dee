"""Where a frame's pixels lie on the sky, as the keywords of a FITS gnomonic projection.

The keywords are those of Calabretta and Greisen 2002, "Representations of celestial coordinates in FITS".
"""

import numpy as np
from scipy.spatial.transform import Rotation


def pointing(attitude: np.ndarray, pixel_angle: float) -> dict[str, np.ndarray]:
    """CRVAL and CD in degrees for each camera-to-GCRS quaternion. `pixel_angle` is the pitch over the focal length.

    A pinhole camera is a gnomonic projection about its boresight, so these are exact over the whole frame.
    """
    right, down, boresight = Rotation.from_quat(attitude).as_matrix().transpose(2, 1, 0)
    x, y, z = boresight
    ra, dec = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
    east = np.stack([-np.sin(ra), np.cos(ra), np.zeros_like(ra)])
    north = np.cross(boresight, east, axis=0)
    matrix = {
        f"CD{row}_{column}": np.degrees(pixel_angle) * np.sum(on_sky * in_frame, axis=0)
        for row, on_sky in enumerate((east, north), 1)
        for column, in_frame in enumerate((right, down), 1)
    }
    return {"CRVAL1": np.degrees(ra) % 360, "CRVAL2": np.degrees(dec), **matrix}


def sky_cards(keywords: dict[str, float], rows: int, columns: int) -> list[tuple]:
    """The header of one frame, given its values of `pointing`. FITS counts pixels from 1."""
    return [
        ("CTYPE1", "RA---TAN"),
        ("CTYPE2", "DEC--TAN"),
        ("CUNIT1", "deg"),
        ("CUNIT2", "deg"),
        ("CRPIX1", columns / 2 + 1, "the boresight"),
        ("CRPIX2", rows / 2 + 1),
        *keywords.items(),
        ("LONPOLE", 180.0),  # the default, but for a boresight on the pole itself
        ("RADESYS", "ICRS"),
    ]
