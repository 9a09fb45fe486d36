"""The two-patch Gaussian mixture, fitted to each patch of a scan by EM.

Component (j, k) says that the scan's patch x and the unknown target patch u are one and the same blend of two
training patches, plus noise: x = a y_j + (1 - a) y_k + f, and u = a v_j + (1 - a) v_k + g. The parameters are each
component's a, the variances of f and g, and u. Since u is a mixture of the v, only inner products are needed.
"""

import numpy as np

from ...core.jit import inline, kernel
from ..patches.layout import PATCH_VOXELS


@kernel
def fit_mixtures(
    patches: np.ndarray, values: np.ndarray, found: np.ndarray, offsets: np.ndarray, iterations: int
) -> tuple[np.ndarray, np.ndarray]:
    """u as weights on the candidates, and the log-likelihood (patches, iterations) at each expectation step."""
    count, length = found.shape[1], len(offsets)
    weights, likelihood = np.empty(found.shape), np.empty((len(patches), iterations))
    y, v = np.empty((length, count), np.float32), np.empty((PATCH_VOXELS, count), np.float32)
    yy, vv, room = np.empty((count, count)), np.empty((count, count)), np.empty((count, count))
    pairs = np.empty((4, count * (count - 1) // 2))
    for i in range(len(patches)):
        for k in range(count):
            for voxel in range(length):  # Relative to x, so that a blend of them is f.
                y[voxel, k] = values[found[i, k] + offsets[voxel]] - patches[i, voxel]
            for voxel in range(PATCH_VOXELS):
                v[voxel, k] = values[found[i, k] + length + voxel]
        _inner_products(y, yy)
        _inner_products(v, vv)
        _fit(yy, vv, length, weights[i], likelihood[i], room, pairs)
    return weights, likelihood


@inline
def _inner_products(columns: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for j in range(len(out)):
        for row in range(len(columns)):
            value = np.float64(columns[row, j])
            for k in range(len(out)):
                out[j, k] += value * columns[row, k]


@inline
def _fit(
    yy: np.ndarray, vv: np.ndarray, length: int, u: np.ndarray, likelihood: np.ndarray,
    gg: np.ndarray, pairs: np.ndarray,
) -> None:  # fmt: skip
    count = len(u)
    share, f_squared, g_squared, belief = pairs[0], pairs[1], pairs[2], pairs[3]
    u[:] = 1 / count
    belief[:] = 1 / len(belief)
    _relative_to(u, vv, gg)
    f_variance = g_variance = 1.0
    for k in range(count):
        f_variance += yy[k, k] / (count * length)
        g_variance += gg[k, k] / (count * PATCH_VOXELS)
    # Without these floors the likelihood has no maximum: u would settle on one pair, and g vanish.
    least_f_variance, least_g_variance = f_variance, g_variance
    for iteration in range(len(likelihood)):
        pair, f_total, g_total, on_f, on_g = 0, 0.0, 0.0, 0.5 / f_variance, 0.5 / g_variance
        for j in range(count):
            for k in range(j):
                f_slope, f_curve = yy[k, k] - yy[j, k], yy[j, j] - 2 * yy[j, k] + yy[k, k]
                g_slope, g_curve = gg[k, k] - gg[j, k], gg[j, j] - 2 * gg[j, k] + gg[k, k]
                a = (f_slope * on_f + g_slope * on_g + 5e-10) / (f_curve * on_f + g_curve * on_g + 1e-9)
                share[pair] = a = min(max(a, 0.0), 1.0)
                f_squared[pair] = yy[k, k] + a * (a * f_curve - 2 * f_slope)
                g_squared[pair] = gg[k, k] + a * (a * g_curve - 2 * g_slope)
                f_total += belief[pair] * f_squared[pair]
                g_total += belief[pair] * g_squared[pair]
                pair += 1
        f_variance = max(f_total / length, least_f_variance)
        g_variance = max(g_total / PATCH_VOXELS, least_g_variance)
        least, total, on_f, on_g = np.inf, 0.0, 0.5 / f_variance, 0.5 / g_variance
        for pair in range(len(belief)):
            belief[pair] = f_squared[pair] * on_f + g_squared[pair] * on_g
            least = min(least, belief[pair])
        for pair in range(len(belief)):
            belief[pair] = np.exp(least - belief[pair])
            total += belief[pair]
        scale = length * np.log(2 * np.pi * f_variance) + PATCH_VOXELS * np.log(2 * np.pi * g_variance)
        likelihood[iteration] = np.log(total / len(belief)) - least - scale / 2
        u[:], pair = 0, 0
        for j in range(count):
            for k in range(j):
                belief[pair] /= total
                u[j] += belief[pair] * share[pair]
                u[k] += belief[pair] * (1 - share[pair])
                pair += 1
        _relative_to(u, vv, gg)


@inline
def _relative_to(u: np.ndarray, vv: np.ndarray, out: np.ndarray) -> None:
    """The inner products of the v - u, so that a blend of them is g."""
    count, uu = len(u), 0.0
    for j in range(count):
        vu = 0.0
        for k in range(count):
            vu += vv[j, k] * u[k]
        out[j, j] = vu
        uu += u[j] * vu
    for j in range(count):
        for k in range(j):
            out[j, k] = vv[j, k] - out[j, j] - out[k, k] + uu
    for j in range(count):
        out[j, j] = vv[j, j] - 2 * out[j, j] + uu
