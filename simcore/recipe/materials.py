"""The keys of a material."""

import math
from typing import Annotated

from pydantic import Field, PlainSerializer, PlainValidator

from simcore.recipe import units
from simcore.recipe.fields import Fixed, Table, at_most
from simcore.recipe.quantities import Share, default
from simcore.recipe.spectra import Points, read_reflectance, written


class Material(Table):
    """A file of reflectances is read when the recipe is, so the recipe and its datasets hold the points themselves."""

    solar_absorptance: Share
    emissivity: Share
    band_emissivity: Annotated[dict[str, Share], at_most(32)] = default({})
    reflectance: Annotated[
        Points, PlainValidator(read_reflectance), PlainSerializer(written), Field(exclude_if=lambda points: not points)
    ] = ()
    specular: Share = 0
    roughness: Annotated[float, Fixed(units.ANGLE.within(math.radians(0.1), math.radians(15)))] = default("3 deg")
    density: Annotated[float, Fixed(units.DENSITY.within(1, 1e5))]
    specific_heat: Annotated[float, Fixed(units.SPECIFIC_HEAT.within(1, 1e5))]
    conductivity: Annotated[float, Fixed(units.CONDUCTIVITY.within(0, 1e5))]
