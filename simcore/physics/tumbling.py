"""Torque-free rotation of a rigid body, in closed form (Landau and Lifshitz, Mechanics, §37). It runs on the host.

The attitude is a steady turn about the angular momentum, times a wobble that repeats. Kernels get one period of it.
"""

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import ellipj, ellipk, ellipkinc

from simcore.physics.attitude import WOBBLE_KNOTS


def free_rotation(inertia: np.ndarray, rate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For [object, 3, 3] and the first angular velocity [object, 3] in body axes: the steady rate in rad/s, the
    wobble's periods a second, and its quaternions [knot, 4, object] from the body to a frame whose z is the momentum.

    The knots run from one before the period's start to two after its end.
    """
    moments, axes = np.linalg.eigh(inertia)
    moments = moments / moments[:, 1:2] * (1 + np.array([-1e-9, 0, 1e-9]))  # never quite equal
    speed = np.linalg.norm(rate, axis=1)
    omega = np.einsum(
        "oij,oi->oj", axes, np.where(speed[:, None] > 0, rate / np.maximum(speed, 1e-300)[:, None], [0, 0, 1])
    )

    # Order the axes so that the momentum circles the third, and starts on the positive side of the first and third.
    circles_least = np.sum(moments * (moments - 1) * omega**2, axis=1) < 0
    moments, omega = (np.where(circles_least[:, None], values[:, ::-1], values) for values in (moments, omega))
    axes, signs = np.where(circles_least[:, None, None], axes[..., ::-1], axes), np.where(omega < 0, -1, 1)
    signs[:, 1] = signs[:, 0] * signs[:, 2] * np.sign(np.linalg.det(axes))
    axes, (first, second, third), (w1, w2, w3) = axes * signs[:, None], moments.T, (omega * signs).T

    ratio = np.sqrt(first * (third - first) / (second * (third - second)))  # of the second amplitude to the first
    coupling = second * (second - first) / (third * (third - first))
    amplitude, peak = np.hypot(w1, w2 / ratio), np.sqrt(w3**2 + coupling * w2**2)
    modulus = np.clip(coupling * (ratio * amplitude / peak) ** 2, 0, 1 - 1e-12)
    pace = np.sign(third - second) * peak * np.sqrt((third - second) * (third - first) / (first * second))
    period, start = 4 * ellipk(modulus), ellipkinc(np.arctan2(w2 / ratio, w1), modulus)
    sn, cn, dn, _ = ellipj(start + np.sign(pace) * period * np.arange(WOBBLE_KNOTS)[:, None] / WOBBLE_KNOTS, modulus)
    omega = np.stack([amplitude * cn, ratio * amplitude * sn, peak * dn], axis=-1)
    momentum = moments * omega / np.linalg.norm(moments * omega, axis=-1, keepdims=True)

    # The wobble is the shortest swing of the momentum onto z, and a twist about z whose rate is this less its mean.
    twisting = (np.sum(omega * momentum, axis=-1) + omega[..., 2]) / (1 + momentum[..., 2])
    frequency, harmonics = np.abs(pace) / period, np.fft.rfft(twisting, axis=0)
    harmonics[1:] /= 2j * np.pi * np.arange(1, len(harmonics))[:, None] * frequency
    harmonics[0] = 0
    twist = np.fft.irfft(harmonics, axis=0)
    swing = np.stack([momentum[..., 1], -momentum[..., 0], np.zeros_like(twist), 1 + momentum[..., 2]], axis=-1)
    turns = Rotation.from_rotvec((twist - twist[0]).reshape(-1, 1) * [0, 0, 1]) * Rotation.from_quat(
        swing.reshape(-1, 4)
    )
    principal = Rotation.from_matrix(axes).inv()[np.tile(np.arange(len(axes)), WOBBLE_KNOTS)]
    knots = (turns * principal).as_quat().reshape(WOBBLE_KNOTS, -1, 4).swapaxes(1, 2)
    return speed * twisting.mean(axis=0), speed * frequency, knots[np.arange(-1, WOBBLE_KNOTS + 2) % WOBBLE_KNOTS]
