"""EnvPool's vectors, which take their seed when they are made and ignore the one that `reset` is given."""

from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ppo.base import InputError, require

_BOOKKEEPING = ("env_id", "elapsed_step", "players")


def make(task_id: str, num_envs: int = 16, **settings: Any) -> Any:
    """What `envpool:Id` names."""
    envpool = require("envpool", "envpool")
    return envpool.make_gymnasium(task_id, num_envs=num_envs, **settings)


def seedable(vector: Any, is_owned: bool, is_for_evaluation: bool) -> Any:
    return _Pool(vector, is_owned) if any(kind.__name__ == "EnvPoolMixin" for kind in type(vector).__mro__) else vector


class _Pool(VectorEnv[Any, Any, Any]):
    def __init__(self, pool: Any, is_owned: bool) -> None:
        self._pool, self._is_owned, self.num_envs = pool, is_owned, pool.num_envs
        if pool.config["batch_size"] not in (0, pool.num_envs) or pool.config["max_num_players"] > 1:
            raise InputError("EnvPool must step all its rows together, with one player each. Leave out batch_size.")
        self.single_observation_space, self.single_action_space = pool.observation_space, pool.action_space
        self.observation_space = batch_space(pool.observation_space, pool.num_envs)
        self.action_space = batch_space(pool.action_space, pool.num_envs)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": ["rgb_array"]}
        self.render_mode = pool.render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None and self._is_owned:  # Row i gets the seed plus i, which must fit into 31 bits.
            old, spec = self._pool, type(self._pool.spec)
            self._pool = type(old)(spec(spec.gen_config(**old.config | {"seed": seed % 2**30})))
            vars(self._pool).update({name: one for name, one in vars(old).items() if name.startswith("_render")})
            old.close()
        return self._pool.reset()

    def step(self, actions: Any) -> Any:
        *results, info = self._pool.step(actions)
        return *results, {name: value for name, value in info.items() if name not in _BOOKKEEPING}

    def render(self) -> Any:
        return self._pool.render()

    def close_extras(self, **_: Any) -> None:
        self._pool.close()
