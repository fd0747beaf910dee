"""Light curves in vectorised float32 NumPy, over blocks of objects that stay in the cache."""

import numpy as np

from baselines.inputs import Bodies, Scene

SIGMA = np.float32(5.670374419e-8)
BLOCK = 32  # the fastest of 32, 64 and 128


def light_curves(scene: Scene, bodies: Bodies) -> tuple[np.ndarray, np.ndarray]:
    """Intensity [object, view, band, frame] and mean temperature [object, frame]."""
    firsts = range(0, len(bodies.area), BLOCK)
    blocks = [_block(scene, Bodies(*(part[first : first + BLOCK] for part in bodies))) for first in firsts]
    intensity, temperature = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    return intensity, temperature


def _rotations(bodies: Bodies, times: np.ndarray) -> np.ndarray:
    """R(t) as [time, object, 3, 3], by Rodrigues' formula."""

    def rodrigues(axis: np.ndarray, rate: np.ndarray) -> np.ndarray:
        skew, angle = np.cross(np.eye(3, dtype=np.float32), axis[:, None]), np.outer(times, rate)[..., None, None]
        return np.eye(3, dtype=np.float32) + np.sin(angle) * skew + (1 - np.cos(angle)) * (skew @ skew)

    spin = rodrigues(np.array([[0, 0, 1]], np.float32), bodies.rates[:, 1])
    return rodrigues(bodies.axis, bodies.rates[:, 0]) @ bodies.euler @ spin


def _received(scene: Scene, when: tuple[int, int], cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sunlight with albedo, and Earth infrared, in W/m² on every facet."""
    sun, nadir = cosines[:, 0], cosines[:, 1]
    sin_radius, cos_zenith, *fit = scene.earth[when]
    lean = np.clip(nadir, -sin_radius, sin_radius)
    clear, crossing = np.abs(nadir - lean), 1 - np.square(lean / sin_radius)

    def symmetric(c: list[np.float32]) -> np.ndarray:
        return (
            c[0] * nadir
            + c[1] * clear
            + c[2]
            + crossing * (c[3] + crossing * (c[4] + crossing * (c[5] + crossing * c[6])))
        )

    sunward = sun + cos_zenith * nadir
    albedo = symmetric(fit[7:]) + sunward * (
        fit[14] + lean * (fit[15] + fit[16] * crossing) + fit[17] * sunward * crossing
    )
    solar, infrared, reflectivity = scene.fluxes
    return solar * scene.sunlit[when] * np.maximum(sun, 0) + solar * reflectivity * albedo, infrared * symmetric(fit)


def _block(scene: Scene, bodies: Bodies) -> tuple[np.ndarray, np.ndarray]:
    count, steps, frames = len(bodies.area), scene.sun.shape[1], len(scene.sight)
    normal, area = bodies.normal.reshape(count, 3, -1), bodies.area.reshape(count, -1)
    absorptance, emissivity = bodies.absorptance[:, None], bodies.emissivity[:, None]
    warming = scene.step / bodies.capacity[:, None]
    around, back, ahead = np.moveaxis(scene.step * bodies.conduction[..., None], 1, 0)

    times = np.arange(steps, dtype=np.float32) * scene.step
    lights = np.stack([scene.sun, scene.nadir], axis=2)
    heating = lights[0, :, None] @ _rotations(bodies, times + scene.step / 2)
    seeing = np.concatenate([lights[1, scene.first_frame :], scene.sight], axis=1)
    seeing = seeing[:, None] @ _rotations(bodies, times[scene.first_frame :])

    temperature = np.broadcast_to(bodies.temperature[:, None], area.shape).copy()
    intensity = np.empty((count, scene.sight.shape[1], len(scene.planck), frames), np.float32)
    mean = np.empty((count, frames), np.float32)
    for step in range(steps):
        if (frame := step - scene.first_frame) >= 0:
            cosines = seeing[frame] @ normal
            sunlight, infrared = _received(scene, (1, step), cosines)
            shown, x = np.maximum(cosines[:, 2:], 0) * area[:, None], 300 / temperature
            for band, (c, shares) in enumerate(zip(scene.planck, scene.in_band, strict=True)):
                radiance = emissivity * np.exp(((c[0] * x + c[1]) * x + c[2]) * x + c[3])
                radiance += (1 - emissivity) / np.pi * (shares[0] * sunlight + shares[1] * infrared)
                intensity[:, :, band, frame] = np.vecdot(shown, radiance[:, None])
            mean[:, frame] = np.vecdot(area, temperature)

        sunlight, infrared = _received(scene, (0, step), heating[step] @ normal)
        change = warming * (
            absorptance * sunlight + emissivity * (infrared - SIGMA * np.square(np.square(temperature)))
        )
        rings, flow = temperature.reshape(bodies.area.shape), change.reshape(bodies.area.shape)
        flow += around * (np.roll(rings, 1, axis=2) + np.roll(rings, -1, axis=2) - 2 * rings)
        rise = np.diff(rings, axis=1)
        flow[:, :-1] += ahead[:, :-1] * rise
        flow[:, 1:] -= back[:, 1:] * rise
        temperature += change
    return intensity, mean / area.sum(axis=1, keepdims=True)
