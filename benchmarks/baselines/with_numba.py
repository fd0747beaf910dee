"""Light curves in Numba: parallel over objects, with fast math and flat float32 loops over facets."""

import numpy as np
from numba import njit, prange

from baselines.inputs import Bodies, Scene

SIGMA, ZERO, ONE, TWO = np.float32(5.670374419e-8), np.float32(0), np.float32(1), np.float32(2)
compiled = njit(fastmath=True, error_model="numpy")


@compiled
def _to_body(bodies: Bodies, body: int, time: float, v: np.ndarray) -> tuple:
    """R(t)ᵀ v, by Rodrigues' formula."""
    k, euler = bodies.axis[body], bodies.euler[body]
    cone, spin = np.float32(bodies.rates[body, 0] * time), np.float32(bodies.rates[body, 1] * time)
    cos, sin = np.cos(cone), np.sin(cone)
    along = (k[0] * v[0] + k[1] * v[1] + k[2] * v[2]) * (ONE - cos)
    a = v[0] * cos - (k[1] * v[2] - k[2] * v[1]) * sin + k[0] * along
    b = v[1] * cos - (k[2] * v[0] - k[0] * v[2]) * sin + k[1] * along
    c = v[2] * cos - (k[0] * v[1] - k[1] * v[0]) * sin + k[2] * along
    x, y = euler[0, 0] * a + euler[1, 0] * b + euler[2, 0] * c, euler[0, 1] * a + euler[1, 1] * b + euler[2, 1] * c
    cos, sin = np.cos(spin), np.sin(spin)
    return cos * x + sin * y, cos * y - sin * x, euler[0, 2] * a + euler[1, 2] * b + euler[2, 2] * c


@compiled
def _receive(
    scene: Scene, bodies: Bodies, body: int, phase: int, step: int, sunlight: np.ndarray, infrared: np.ndarray
) -> None:
    """Sunlight with albedo, and Earth infrared, in W/m² on every facet."""
    time = (step + 0.5 * (1 - phase)) * scene.step
    sx, sy, sz = _to_body(bodies, body, time, scene.sun[phase, step])
    dx, dy, dz = _to_body(bodies, body, time, scene.nadir[phase, step])
    x, y, z = bodies.normal[body, 0].ravel(), bodies.normal[body, 1].ravel(), bodies.normal[body, 2].ravel()
    sin_radius, cos_zenith = scene.earth[phase, step, :2]
    i0, i1, i2, i3, i4, i5, i6 = scene.earth[phase, step, 2:9]
    a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10 = scene.earth[phase, step, 9:]
    direct, reflected, earth = (
        scene.fluxes[0] * scene.sunlit[phase, step],
        scene.fluxes[0] * scene.fluxes[2],
        scene.fluxes[1],
    )
    for i in range(len(x)):
        sun, nadir = x[i] * sx + y[i] * sy + z[i] * sz, x[i] * dx + y[i] * dy + z[i] * dz
        lean = min(max(nadir, -sin_radius), sin_radius)
        clear, w, sunward = abs(nadir - lean), ONE - (lean / sin_radius) * (lean / sin_radius), sun + cos_zenith * nadir
        albedo = a0 * nadir + a1 * clear + a2 + w * (a3 + w * (a4 + w * (a5 + w * a6)))
        albedo += sunward * (a7 + lean * (a8 + a9 * w) + a10 * sunward * w)
        sunlight[i] = direct * max(sun, ZERO) + reflected * albedo
        infrared[i] = earth * (i0 * nadir + i1 * clear + i2 + w * (i3 + w * (i4 + w * (i5 + w * i6))))


@compiled
def _one(scene: Scene, bodies: Bodies, body: int, intensity: np.ndarray, mean: np.ndarray) -> None:
    rings, segments = bodies.area[body].shape
    area, count = bodies.area[body].ravel(), rings * segments
    x, y, z = bodies.normal[body, 0].ravel(), bodies.normal[body, 1].ravel(), bodies.normal[body, 2].ravel()
    around, back, ahead = [np.repeat(rates * scene.step, segments) for rates in bodies.conduction[body]]
    absorptance, emissivity, warming = (
        bodies.absorptance[body],
        bodies.emissivity[body],
        scene.step / bodies.capacity[body],
    )
    padded = np.full(count + 2 * segments, bodies.temperature[body], np.float32)
    temperature, below, above = padded[segments:-segments], padded[:count], padded[2 * segments :]
    left, right = padded[segments - 1 :], padded[segments + 1 :]
    sunlight, infrared, work = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)

    for step in range(scene.sun.shape[1]):
        frame = step - scene.first_frame
        if frame >= 0:
            _receive(scene, bodies, body, 1, step, sunlight, infrared)
            for band in range(len(scene.planck)):
                c0, c1, c2, c3 = scene.planck[band]
                of_sun, of_earth = scene.in_band[band] * np.float32((1 - emissivity) / np.pi)
                for i in range(count):
                    u = np.float32(300) / temperature[i]
                    work[i] = ((c0 * u + c1) * u + c2) * u + c3
                for i in range(count):
                    work[i] = np.exp(work[i])
                for view in range(scene.sight.shape[1]):
                    vx, vy, vz = _to_body(bodies, body, step * scene.step, scene.sight[frame, view])
                    total = ZERO
                    for i in range(count):
                        radiance = emissivity * work[i] + of_sun * sunlight[i] + of_earth * infrared[i]
                        total += area[i] * max(x[i] * vx + y[i] * vy + z[i] * vz, ZERO) * radiance
                    intensity[view, band, frame] = total
            total = whole = ZERO
            for i in range(count):
                total += area[i] * temperature[i]
                whole += area[i]
            mean[frame] = total / whole

        _receive(scene, bodies, body, 0, step, sunlight, infrared)
        for i in range(count):
            t = temperature[i]
            flow = around[i] * (left[i] + right[i] - TWO * t) + back[i] * (below[i] - t) + ahead[i] * (above[i] - t)
            work[i] = flow + warming * (
                absorptance * sunlight[i] + emissivity * (infrared[i] - SIGMA * (t * t) * (t * t))
            )
        for first in range(0, count, segments):  # each ring closes on itself
            last = first + segments - 1
            work[first] += around[first] * (temperature[last] - left[first])
            work[last] += around[last] * (temperature[first] - right[last])
        for i in range(count):
            temperature[i] += work[i]


@njit(parallel=True)
def light_curves(scene: Scene, bodies: Bodies) -> tuple[np.ndarray, np.ndarray]:
    """Intensity [object, view, band, frame] and mean temperature [object, frame]."""
    count, (frames, views, _) = len(bodies.area), scene.sight.shape
    intensity = np.empty((count, views, len(scene.planck), frames), np.float32)
    mean = np.empty((count, frames), np.float32)
    for body in prange(count):
        _one(scene, bodies, body, intensity[body], mean[body])
    return intensity, mean
