"""The sky, light and floor tiles of a scene that is drawn. They make no difference to the physics."""

import mujoco

TEXTURE_PIXELS = 128
SKY_COLOUR = (0.6, 0.75, 0.9)
HORIZON_COLOUR = (1, 1, 1)
LIGHT_TILE = (0.8, 0.8, 0.78)
DARK_TILE = (0.66, 0.68, 0.7)
AMBIENT_LIGHT = (0.35, 0.35, 0.35)
SUNLIGHT = (0.4, 0.4, 0.4)
SUN_DIRECTION = (0.4, 0.5, -1)

# The camera sees what is between these two, in metres.
NEAREST_DRAWN = 0.02
FARTHEST_DRAWN = 60


def add_looks(spec: mujoco.MjSpec, ground: mujoco.MjsGeom) -> None:
    """Add a sky and a sun, and tile the ground so that motion shows."""
    spec.add_texture(
        name="ppo sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=SKY_COLOUR,
        rgb2=HORIZON_COLOUR,
        width=TEXTURE_PIXELS,
        height=TEXTURE_PIXELS,
    )
    spec.add_texture(
        name="ppo tiles",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=LIGHT_TILE,
        rgb2=DARK_TILE,
        width=TEXTURE_PIXELS,
        height=TEXTURE_PIXELS,
    )
    tiles = spec.add_material(name="ppo tiles", texuniform=True, texrepeat=(1, 1), reflectance=0)
    tiles.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "ppo tiles"
    ground.material = tiles.name

    spec.stat.extent = 1.0  # The unit of the next two.
    spec.visual.map.znear = NEAREST_DRAWN
    spec.visual.map.zfar = FARTHEST_DRAWN
    spec.visual.headlight.ambient = AMBIENT_LIGHT
    sun = spec.worldbody.add_light(dir=SUN_DIRECTION, diffuse=SUNLIGHT, castshadow=False)
    sun.type = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
