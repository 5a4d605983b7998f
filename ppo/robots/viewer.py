"""Draw one robot, with a camera that follows it, and show that in a window whose keys steer it."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ppo.base import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

WIDTH, HEIGHT = 480, 320
KEYS = "Arrows or W and S: go. Left, right: turn. A, D: sideways. Space: stop"
_PAIRS = (
    ((pygame.K_UP, pygame.K_w), (pygame.K_DOWN, pygame.K_s)),
    ((pygame.K_a,), (pygame.K_d,)),
    ((pygame.K_LEFT, pygame.K_q), (pygame.K_RIGHT, pygame.K_e)),
)


class Mark(NamedTuple):
    """An arrow between two points or, if they are the same, a ball."""

    start: Array
    end: Array
    width: float
    colour: tuple[float, float, float, float]


class Viewer:
    def __init__(self, model: Any, size: float) -> None:
        model.vis.quality.shadowsize, model.vis.quality.offsamples = 1024, 0
        model.vis.global_.offwidth, model.vis.global_.offheight = WIDTH, HEIGHT
        model.stat.extent, model.vis.map.zfar, model.vis.map.shadowclip = size, 100, 1.0
        self._renderer, self._camera = mujoco.Renderer(model, HEIGHT, WIDTH), mujoco.MjvCamera()
        self._camera.distance, self._camera.azimuth, self._camera.elevation = 1.6 * size, 115, -15
        self._window: Any = None
        pygame.font.init()
        self._font = pygame.font.Font(None, 20)

    def draw(self, data: Any, centre: Array, marks: Sequence[Mark], lines: Sequence[str]) -> Array:
        self._camera.lookat[:] = centre
        self._renderer.update_scene(data, self._camera)
        scene = self._renderer.scene
        for start, end, width, colour in marks:
            geom, scene.ngeom = scene.geoms[scene.ngeom], scene.ngeom + 1
            shape = mujoco.mjtGeom.mjGEOM_SPHERE, np.full(3, width), start, np.eye(3).ravel(), np.array(colour, "f")
            mujoco.mjv_initGeom(geom, *shape)
            if (start != end).any():
                mujoco.mjv_connector(geom, mujoco.mjtGeom.mjGEOM_ARROW, width, start, end)
        surface = pygame.surfarray.make_surface(self._renderer.render().swapaxes(0, 1))
        for number, line in enumerate(lines):
            surface.blit(self._font.render(line, True, "black", "white"), (6, 6 + 16 * number))
        return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))

    def show(self, picture: Array) -> list[Array | None]:
        """Returns what has been typed since: for each key, a step of the command, or None to stop."""
        if self._window is None:
            pygame.display.init()
            self._window = pygame.display.set_mode((2 * WIDTH, 2 * HEIGHT))
            pygame.display.set_caption("ppo")
        surface = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        self._window.blit(pygame.transform.smoothscale(surface, self._window.get_size()), (0, 0))
        pygame.display.flip()
        if pygame.event.get(pygame.QUIT):
            raise KeyboardInterrupt
        keys = [event.key for event in pygame.event.get() if event.type == pygame.KEYDOWN]
        steps = [np.array([(key in more) - (key in less) for more, less in _PAIRS]) for key in keys]
        return [
            step if step.any() else None
            for key, step in zip(keys, steps, strict=True)
            if step.any() or key == pygame.K_SPACE
        ]

    def close(self) -> None:
        self._renderer.close()
        if self._window is not None:
            pygame.display.quit()
