"""A Gaussian mixture over pairs of candidates, fitted to each patch of a scan by expectation-maximisation (EM).

Candidate k has an input patch y_k and a target patch v_k. The component of the pair (j, k) says that the scan's patch
x and its unknown target patch u are one and the same blend of those two candidates, plus noise:

    x = a y_j + (1 - a) y_k + f        f is the input's residual
    u = a v_j + (1 - a) v_k + g        g is the target's residual

The parameters are each pair's share a, the variances of f and g, and u. Since u is a weighted mean of the v, only inner
products between candidates are needed. They are kept in Gram matrices, of which the lower triangle is read.
"""

from typing import NamedTuple

import numpy as np

from ...core.jit import inline, kernel
from .layout import PATCH_VOXELS

_LEAST_VARIANCE = 1.0  # Added to each variance, so that identical candidates cause no division by zero.
_RIDGE = 1e-9  # Gives two identical candidates half a share each.


class _Grams(NamedTuple):
    """The (candidates, candidates) inner products for one patch."""

    input_residuals: np.ndarray  # Of the y - x. A blend of those is -f.
    targets: np.ndarray  # Of the v.
    target_residuals: np.ndarray  # Of the v - u. A blend of those is -g.


class _Pairs(NamedTuple):
    """One number for each pair (j, k) with k < j, in the order (1, 0), (2, 0), (2, 1) and so on."""

    share: np.ndarray  # a
    input_error: np.ndarray  # |f|^2
    target_error: np.ndarray  # |g|^2
    responsibility: np.ndarray  # The probability that this pair made the patch.


@kernel
def fit_mixtures(
    patches: np.ndarray, values: np.ndarray, candidates: np.ndarray, offsets: np.ndarray, iterations: int
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate each patch's target as a weighted mean of its candidates' targets.

    Args:
        patches: (patches, voxels) of the scan.
        values: The flat array that holds the candidates. Each one's 27 target voxels follow its input voxels.
        candidates: (patches, candidates) positions in `values`.
        offsets: From a candidate's position to its input voxels.
        iterations: Rounds of EM.

    Returns:
        The (patches, candidates) weights, of which each row adds up to 1, and the (patches, iterations)
        log-likelihood at each expectation step.
    """
    count = candidates.shape[1]
    input_voxels = len(offsets)
    pair_count = count * (count - 1) // 2
    weights = np.empty(candidates.shape)
    log_likelihood = np.empty((len(patches), iterations))
    input_residuals = np.empty((input_voxels, count), np.float32)
    targets = np.empty((PATCH_VOXELS, count), np.float32)
    grams = _Grams(np.empty((count, count)), np.empty((count, count)), np.empty((count, count)))
    pairs = _Pairs(np.empty(pair_count), np.empty(pair_count), np.empty(pair_count), np.empty(pair_count))
    for patch in range(len(patches)):
        for k in range(count):
            for voxel in range(input_voxels):
                input_residuals[voxel, k] = values[candidates[patch, k] + offsets[voxel]] - patches[patch, voxel]
            for voxel in range(PATCH_VOXELS):
                targets[voxel, k] = values[candidates[patch, k] + input_voxels + voxel]
        _gram_matrix(input_residuals, grams.input_residuals)
        _gram_matrix(targets, grams.targets)
        _fit_patch(grams, pairs, input_voxels, weights[patch], log_likelihood[patch])
    return weights, log_likelihood


@inline
def _gram_matrix(columns: np.ndarray, gram: np.ndarray) -> None:
    gram[:] = 0
    for j in range(len(gram)):
        for row in range(len(columns)):
            value = np.float64(columns[row, j])
            for k in range(len(gram)):
                gram[j, k] += value * columns[row, k]


@inline
def _fit_patch(
    grams: _Grams, pairs: _Pairs, input_voxels: int, weights: np.ndarray, log_likelihood: np.ndarray
) -> None:
    """Run EM from equal weights, for as many rounds as `log_likelihood` has room for."""
    count = len(weights)
    weights[:] = 1 / count
    pairs.responsibility[:] = 1 / len(pairs.responsibility)
    _update_target_residuals(weights, grams.targets, grams.target_residuals)
    input_variance = _LEAST_VARIANCE
    target_variance = _LEAST_VARIANCE
    for k in range(count):
        input_variance += grams.input_residuals[k, k] / (count * input_voxels)
        target_variance += grams.target_residuals[k, k] / (count * PATCH_VOXELS)
    # Without these floors the likelihood has no maximum: u would settle on one pair, and g vanish.
    input_floor = input_variance
    target_floor = target_variance
    for iteration in range(len(log_likelihood)):
        input_error, target_error = _fit_shares(grams, pairs, input_variance, target_variance)
        input_variance = max(input_error / input_voxels, input_floor)
        target_variance = max(target_error / PATCH_VOXELS, target_floor)
        total, least_cost = _weigh_pairs(pairs, input_variance, target_variance)
        log_normalizer = input_voxels * np.log(2 * np.pi * input_variance)
        log_normalizer += PATCH_VOXELS * np.log(2 * np.pi * target_variance)
        log_likelihood[iteration] = np.log(total / len(pairs.responsibility)) - least_cost - log_normalizer / 2
        _update_weights(pairs, total, weights)
        _update_target_residuals(weights, grams.targets, grams.target_residuals)


@inline
def _fit_shares(grams: _Grams, pairs: _Pairs, input_variance: float, target_variance: float) -> tuple[float, float]:
    """The maximisation step for each pair's share. Returns the expected |f|^2 and |g|^2 over all pairs."""
    input_gram, _, target_gram = grams
    input_weight = 0.5 / input_variance
    target_weight = 0.5 / target_variance
    expected_input_error = 0.0
    expected_target_error = 0.0
    pair = 0
    for j in range(len(input_gram)):
        for k in range(j):
            # Each squared residual is a parabola in the share: gram[k, k] - 2 a slope + a^2 curvature.
            input_slope = input_gram[k, k] - input_gram[j, k]
            input_curvature = input_gram[j, j] - 2 * input_gram[j, k] + input_gram[k, k]
            target_slope = target_gram[k, k] - target_gram[j, k]
            target_curvature = target_gram[j, j] - 2 * target_gram[j, k] + target_gram[k, k]
            slope = input_slope * input_weight + target_slope * target_weight + _RIDGE / 2
            curvature = input_curvature * input_weight + target_curvature * target_weight + _RIDGE
            share = min(max(slope / curvature, 0.0), 1.0)
            pairs.share[pair] = share
            pairs.input_error[pair] = input_gram[k, k] + share * (share * input_curvature - 2 * input_slope)
            pairs.target_error[pair] = target_gram[k, k] + share * (share * target_curvature - 2 * target_slope)
            expected_input_error += pairs.responsibility[pair] * pairs.input_error[pair]
            expected_target_error += pairs.responsibility[pair] * pairs.target_error[pair]
            pair += 1
    return expected_input_error, expected_target_error


@inline
def _weigh_pairs(pairs: _Pairs, input_variance: float, target_variance: float) -> tuple[float, float]:
    """The expectation step: set each responsibility to the pair's likelihood relative to the best pair's.

    Returns:
        The sum of those, and the best pair's cost, which is the negative exponent of its Gaussian.
    """
    _, input_error, target_error, responsibility = pairs
    input_weight = 0.5 / input_variance
    target_weight = 0.5 / target_variance
    costs = responsibility  # They are replaced one by one below.
    least_cost = np.inf
    for pair in range(len(costs)):
        costs[pair] = input_error[pair] * input_weight + target_error[pair] * target_weight
        least_cost = min(least_cost, costs[pair])
    total = 0.0
    for pair in range(len(costs)):
        responsibility[pair] = np.exp(least_cost - costs[pair])
        total += responsibility[pair]
    return total, least_cost


@inline
def _update_weights(pairs: _Pairs, total: float, weights: np.ndarray) -> None:
    """The maximisation step for u: normalise the responsibilities, and hand each to the pair's two candidates."""
    weights[:] = 0
    pair = 0
    for j in range(len(weights)):
        for k in range(j):
            pairs.responsibility[pair] /= total
            weights[j] += pairs.responsibility[pair] * pairs.share[pair]
            weights[k] += pairs.responsibility[pair] * (1 - pairs.share[pair])
            pair += 1


@inline
def _update_target_residuals(weights: np.ndarray, target_gram: np.ndarray, residual_gram: np.ndarray) -> None:
    """The Gram matrix of the v - u, from that of the v: (v_j - u).(v_k - u) = v_j.v_k - v_j.u - v_k.u + u.u"""
    count = len(weights)
    u_dot_u = 0.0
    for j in range(count):
        v_dot_u = 0.0
        for k in range(count):
            v_dot_u += target_gram[j, k] * weights[k]
        residual_gram[j, j] = v_dot_u  # The diagonal holds these until it is filled in, last.
        u_dot_u += weights[j] * v_dot_u
    for j in range(count):
        for k in range(j):
            residual_gram[j, k] = target_gram[j, k] - residual_gram[j, j] - residual_gram[k, k] + u_dot_u
    for j in range(count):
        residual_gram[j, j] = target_gram[j, j] - 2 * residual_gram[j, j] + u_dot_u
