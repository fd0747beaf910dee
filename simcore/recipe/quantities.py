"""The kinds of number that several tables share, with their limits."""

import math
from typing import Annotated, Any

from simcore.recipe import units
from simcore.recipe.distributions import Distribution
from simcore.recipe.fields import Drawn, Fixed

Share = Annotated[float, Fixed(units.NUMBER.within(0, 1))]
Size = Annotated[Distribution, Drawn(units.LENGTH.within(1e-3, 1e3))]
Angle = Annotated[Distribution, Drawn(units.ANGLE)]
HalfTurn = Annotated[Distribution, Drawn(units.ANGLE.within(0, math.pi))]
Elevation = Annotated[Distribution, Drawn(units.ANGLE.within(-math.pi / 2, math.pi / 2))]
Rate = Annotated[Distribution, Drawn(units.ROTATION_RATE.within(-200 * math.pi, 200 * math.pi))]


def default(raw: Any) -> Any:
    """A default as a recipe would write it; it is validated like any other value."""
    return raw
