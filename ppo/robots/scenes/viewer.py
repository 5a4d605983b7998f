"""Draw one robot, and show that in a window that takes keys."""

import os

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.scenes.view import Mark, View

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

# A picture's size in pixels. It is small, because it may be drawn without a GPU.
WIDTH = 480
HEIGHT = 320

WINDOW_ZOOM = 2
CAMERA_DISTANCE = 1.6
"""The camera's distance, in sizes of the view."""

# The camera's direction in degrees: from the robot's right, a little ahead and above.
CAMERA_AZIMUTH = 105
CAMERA_ELEVATION = -15

FONT_PIXELS = 20
LINE_PIXELS = 16
MARGIN_PIXELS = 6

_NUDGES = {
    pygame.K_UP: (1, 0, 0),
    pygame.K_w: (1, 0, 0),
    pygame.K_DOWN: (-1, 0, 0),
    pygame.K_s: (-1, 0, 0),
    pygame.K_a: (0, 1, 0),
    pygame.K_d: (0, -1, 0),
    pygame.K_LEFT: (0, 0, 1),
    pygame.K_RIGHT: (0, 0, -1),
    pygame.K_SPACE: (0, 0, 0),
}
"""The direction in which each key moves a task's three numbers, such as a command or a target."""


class Viewer:
    """A camera on one model, with a window that opens when it is first needed."""

    def __init__(self, model: mujoco.MjModel, size: float) -> None:
        # No shadows and no anti-aliasing, which are slow without a GPU.
        model.vis.quality.shadowsize = 0
        model.vis.quality.offsamples = 0
        model.vis.global_.offwidth = WIDTH
        model.vis.global_.offheight = HEIGHT
        self._model = model
        self._data = mujoco.MjData(model)  # Its own, so that drawing changes nothing.
        self._renderer = mujoco.Renderer(model, HEIGHT, WIDTH)

        self._camera = mujoco.MjvCamera()
        self._camera.distance = CAMERA_DISTANCE * size
        self._camera.azimuth = CAMERA_AZIMUTH
        self._camera.elevation = CAMERA_ELEVATION

        self._window: pygame.Surface | None = None
        pygame.font.init()
        self._font = pygame.font.Font(None, FONT_PIXELS)

    def draw(self, qpos: Array, view: View) -> Array:
        """A picture of the world in this state, [height, width, 3] bytes."""
        self._data.qpos[:] = qpos
        self._camera.lookat[:] = view.centre
        mujoco.mj_fwdPosition(self._model, self._data)
        self._renderer.update_scene(self._data, self._camera)
        for mark in view.marks:
            _add_mark(self._renderer.scene, mark)

        surface = _surface_of(self._renderer.render())
        captions = view.captions if self._window is None else [*view.captions, view.keys]
        for line, caption in enumerate(captions):
            text = self._font.render(caption, True, "black", "white")
            surface.blit(text, (MARGIN_PIXELS, MARGIN_PIXELS + LINE_PIXELS * line))
        return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))

    def show(self, picture: Array) -> list[Array]:
        """Put a picture in the window. Returns a [3] nudge for each key pressed since, with zeros for the space bar."""
        if self._window is None:
            self._window = _open_window()
        enlarged = pygame.transform.smoothscale(_surface_of(picture), self._window.get_size())
        self._window.blit(enlarged, (0, 0))
        pygame.display.flip()

        nudges = []
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                raise KeyboardInterrupt  # Closing the window ends the program as Ctrl-C does.
            if event.type == pygame.KEYDOWN and event.key in _NUDGES:
                nudges.append(np.array(_NUDGES[event.key]))
        return nudges

    def close(self) -> None:
        """Free the renderer, and close the window if there is one."""
        self._renderer.close()
        if self._window is not None:
            pygame.display.quit()


def _add_mark(drawn: mujoco.MjvScene, mark: Mark) -> None:
    """Add an ellipsoid to what is drawn, in the next free geom. If the mark has a tip, make that an arrow."""
    geom = drawn.geoms[drawn.ngeom]
    drawn.ngeom += 1
    unturned = np.eye(3).ravel()
    colour = np.array(mark.colour, np.float32)
    mujoco.mjv_initGeom(geom, mujoco.mjtGeom.mjGEOM_ELLIPSOID, mark.radii, mark.place, unturned, colour)
    if mark.tip is not None:
        mujoco.mjv_connector(geom, mujoco.mjtGeom.mjGEOM_ARROW, mark.radii[0], mark.place, mark.tip)


def _surface_of(picture: Array) -> pygame.Surface:
    """A [height, width, 3] picture for pygame, which puts the width first."""
    return pygame.surfarray.make_surface(picture.swapaxes(0, 1))


def _open_window() -> pygame.Surface:
    pygame.display.init()
    if pygame.display.get_driver() == "x11":
        # Else SDL draws with OpenGL, loses its context to MuJoCo's, and the window stays on its first frame.
        os.environ["SDL_FRAMEBUFFER_ACCELERATION"] = "0"
    window = pygame.display.set_mode((WINDOW_ZOOM * WIDTH, WINDOW_ZOOM * HEIGHT))
    pygame.display.set_caption("ppo")
    return window
