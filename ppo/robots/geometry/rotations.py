"""Rotations as quaternions, in MuJoCo's order (w, x, y, z), and as matrices."""

import mujoco
import numpy as np

from ppo.base import Array

NO_ROTATION = (1, 0, 0, 0)
_CONJUGATE_SIGNS = np.array([1, -1, -1, -1])


def conjugate(quat: Array) -> Array:
    """The opposite rotation."""
    return quat * _CONJUGATE_SIGNS


def product(left: Array, right: Array) -> Array:
    """The quaternion that rotates by `right` and then by `left`."""
    result = np.zeros(4)
    mujoco.mju_mulQuat(result, left, right)
    return result


def rotated(vector: Array, quat: Array) -> Array:
    """A [3] vector after the rotation."""
    result = np.zeros(3)
    mujoco.mju_rotVecQuat(result, vector, quat)
    return result


def matrix_of(quat: Array) -> Array:
    """The [3, 3] matrix of one rotation."""
    entries = np.zeros(9)
    mujoco.mju_quat2Mat(entries, quat)
    return entries.reshape(3, 3)


def matrices_of(quats: Array) -> Array:
    """The matrices of many rotations, [N, 3, 3] from [N, 4], in one matrix product."""
    pair_products = quats[:, :, None] * quats[:, None]
    entries = pair_products.reshape(-1, 16) @ _PAIRS_TO_MATRIX
    return entries.reshape(-1, 3, 3)


def _pairs_to_matrix() -> Array:
    """The [16, 9] table from the products q[a] * q[b] of a quaternion's parts to the entries of its matrix.

    Column j of the matrix is the vector part of q * e_j * conj(q), which is linear in those products.
    """
    units = np.eye(4)
    table = np.zeros((4, 4, 3, 3))
    for a, b, j in np.ndindex(4, 4, 3):
        axis = units[j + 1]
        turned_axis = product(product(units[a], axis), conjugate(units[b]))
        table[a, b, :, j] = turned_axis[1:]
    return table.reshape(16, 9)


_PAIRS_TO_MATRIX = _pairs_to_matrix()
