"""The setting that chooses the physics."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from ppo.robots.settings import BaseSettings

EngineName = Literal["mujoco", "pybullet"]


def _in_lower_case(name: object) -> str:
    return str(name).lower()


class EngineSettings(BaseSettings):
    """Which simulator steps the scene."""

    engine: Annotated[EngineName, BeforeValidator(_in_lower_case)] = "mujoco"
