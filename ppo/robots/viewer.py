"""Draw one robot, and show that in a window that takes keys."""

import os
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.scenes import Scene

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

WIDTH, HEIGHT = 480, 320
_STEPS = {
    **dict.fromkeys((pygame.K_UP, pygame.K_w), (1, 0, 0)),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), (-1, 0, 0)),
    **{pygame.K_a: (0, 1, 0), pygame.K_d: (0, -1, 0), pygame.K_LEFT: (0, 0, 1), pygame.K_RIGHT: (0, 0, -1)},
    pygame.K_SPACE: (0, 0, 0),
}


class Viewer:
    def __init__(self, model: Any, size: float) -> None:
        model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
        model.vis.global_.offwidth, model.vis.global_.offheight = WIDTH, HEIGHT
        self._renderer, self._camera = mujoco.Renderer(model, HEIGHT, WIDTH), mujoco.MjvCamera()
        self._camera.distance, self._camera.azimuth, self._camera.elevation = 1.6 * size, 105, -15
        self._model, self._data = model, mujoco.MjData(model)  # Its own, so that drawing changes nothing.
        self._window: Any = None
        pygame.font.init()
        self._font = pygame.font.Font(None, 20)

    def draw(self, qpos: Array, shown: Scene) -> Array:
        self._data.qpos[:], self._camera.lookat[:] = qpos, shown.centre
        mujoco.mj_fwdPosition(self._model, self._data)
        self._renderer.update_scene(self._data, self._camera)
        scene, shapes = self._renderer.scene, mujoco.mjtGeom
        for place, radii, colour, tip in shown.marks:
            geom, scene.ngeom = scene.geoms[scene.ngeom], scene.ngeom + 1
            mujoco.mjv_initGeom(geom, shapes.mjGEOM_ELLIPSOID, radii, place, np.eye(3).ravel(), np.array(colour, "f"))
            if tip is not None:
                mujoco.mjv_connector(geom, shapes.mjGEOM_ARROW, radii[0], place, tip)
        surface = pygame.surfarray.make_surface(self._renderer.render().swapaxes(0, 1))
        for number, line in enumerate(shown.lines + [shown.keys] * (self._window is not None)):
            surface.blit(self._font.render(line, True, "black", "white"), (6, 6 + 16 * number))
        return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))

    def show(self, picture: Array) -> list[Array]:
        """Returns a step for each key that has been pressed since. That of the space bar is all zeros."""
        if self._window is None:
            pygame.display.init()
            if pygame.display.get_driver() == "x11":
                # Else SDL draws with OpenGL, loses its context to MuJoCo's, and the window stays on its first frame.
                os.environ["SDL_FRAMEBUFFER_ACCELERATION"] = "0"
            self._window = pygame.display.set_mode((2 * WIDTH, 2 * HEIGHT))
            pygame.display.set_caption("ppo")
        surface = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        self._window.blit(pygame.transform.smoothscale(surface, self._window.get_size()), (0, 0))
        pygame.display.flip()
        events = pygame.event.get()
        if any(event.type == pygame.QUIT for event in events):
            raise KeyboardInterrupt
        return [np.array(_STEPS[one.key]) for one in events if one.type == pygame.KEYDOWN and one.key in _STEPS]

    def close(self) -> None:
        self._renderer.close()
        if self._window is not None:
            pygame.display.quit()
