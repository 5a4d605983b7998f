"""From a params file or dict to one validated, frozen `Config`."""

from ppo.config.keys import Config

__all__ = ["Config"]
