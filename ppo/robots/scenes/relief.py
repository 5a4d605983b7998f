"""The height of the ground at any place, fast enough to be asked for thousands of places in each step."""

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.scenes.ground import Ground, add_ground

TILE = 32
"""The cells along each side of a tile. A tile is measured when it is first asked for."""
TILES = 2048
"""The tiles along each side of the map. For an A1 that is over a kilometre, and beyond it the edge goes on."""
SKY = 1000.0
"""The metres from which the ground is looked down on."""

_DOWN = np.array([0.0, 0, -1])
_UNMEASURED = 0


class Relief:
    """A map of the ground as it is seen from above, in square cells whose side is `cell` metres."""

    def __init__(self, ground: Ground, cell: float) -> None:
        spec = mujoco.MjSpec()
        add_ground(spec, ground)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        mujoco.mj_kinematics(self._model, self._data)
        self._cell = cell
        self._floor = ground.level
        self._slots = np.zeros((TILES, TILES), np.int32)
        """Where each tile is among the `_tiles`, whose first is unused."""
        self._tiles = np.zeros((1, TILE, TILE), np.float32)
        self._tiles_in_use = 1

    def level_under(self, points: Array) -> Array:
        """The ground's height at the middle of each point's cell: [...] from [..., 2 or 3]."""
        cells = np.floor(points[..., :2] / self._cell) + TILE * TILES // 2
        cells = np.minimum(np.maximum(cells, 0), TILE * TILES - 1).astype(np.int32)
        tiles = cells // TILE
        in_tile = cells - TILE * tiles
        slots = self._slots[tiles[..., 0], tiles[..., 1]]
        if not slots.all():
            for tile in np.unique(tiles[slots == _UNMEASURED], axis=0):
                self._measure(tile)
            slots = self._slots[tiles[..., 0], tiles[..., 1]]
        return self._tiles[slots, in_tile[..., 0], in_tile[..., 1]]

    def _measure(self, tile: Array) -> None:
        """Look straight down on each cell of a tile."""
        if self._tiles_in_use == len(self._tiles):
            self._tiles = np.concatenate([self._tiles, np.zeros_like(self._tiles)])
        slot = self._tiles_in_use
        self._tiles_in_use += 1
        self._slots[tuple(tile)] = slot

        middles = ((tile[:, None] - TILES // 2) * TILE + np.arange(TILE) + 0.5) * self._cell
        eye = np.array([0, 0, SKY])
        for row, column in np.ndindex(TILE, TILE):
            eye[:2] = middles[0, row], middles[1, column]
            distance = mujoco.mj_ray(self._model, self._data, eye, _DOWN, None, True, -1, None)
            self._tiles[slot, row, column] = SKY - distance if distance >= 0 else self._floor
