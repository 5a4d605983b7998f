"""EnvPool's vectors, which take their seed when they are made and ignore the one that `reset` is given.

A pool is one such vector, and a row is one of its environments. To seed a pool, ppo makes it anew behind a stand-in. A
pool is owned if ppo made it, and lent if the caller did.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from ppo.base import InputError, require
from ppo.envs.adapting.layers import is_a, layers_of

_BOOKKEEPING = ("env_id", "elapsed_step", "players")
"""The keys of a pool's `info` that say nothing of the task."""
_TRAINING_AIDS = ("episodic_life", "reward_clip")
"""EnvPool's settings under which an episode's return is not the game's score."""
_SEED_LIMIT = 2**30
"""Row i gets the seed plus i, which must fit into 31 bits."""


def make(task_id: str, num_envs: int = 16, **settings: Any) -> Any:
    """Make the pool that an `ENV_ID` of the form `envpool:Id` names. `settings` are EnvPool's own."""
    envpool = require("envpool", "envpool")
    return envpool.make_gymnasium(task_id, num_envs=num_envs, **settings)


def seedable(vector: Any, is_owned: bool, is_for_evaluation: bool) -> Any:
    """A vector that obeys the seed of its `reset`. That is the `vector` itself, unless it is a pool or wraps one.

    A pool that is not `is_owned` is left open. One that `is_for_evaluation` plays whole games for their true score.
    """
    wrappers: list[Any] = []
    for layer in layers_of(vector):
        if is_a(layer, "EnvPoolMixin"):
            pool = _RemadePool(layer, is_owned, is_for_evaluation)
            return _PoolVector(pool, wrappers, is_owned)
        wrappers.append(layer)
    return vector


def bare_pool(vector: Any) -> Any:
    """EnvPool's own object behind a result of `seedable`. None for another vector, or for a pool inside wrappers.

    A pool can reset some rows alone, and then returns only those. A wrapper would take them for the whole vector.
    """
    if isinstance(vector, _PoolVector) and isinstance(vector.env, _RemadePool):
        return vector.env._pool
    return None


class _RemadePool(VectorEnv[Any, Any, Any]):
    """Stands in for a pool, and makes a new one whenever a reset needs other settings."""

    def __init__(self, pool: Any, is_owned: bool, is_for_evaluation: bool) -> None:
        self._pool = pool
        self._is_owned = is_owned
        self._is_for_evaluation = is_for_evaluation
        steps_all_rows = pool.config["batch_size"] in (0, pool.num_envs)
        if not steps_all_rows or pool.config["max_num_players"] > 1:
            raise InputError("EnvPool must step all its rows together, with one player each. Leave out batch_size.")
        self.num_envs = pool.num_envs
        self.single_observation_space = pool.observation_space
        self.single_action_space = pool.action_space
        self.observation_space = batch_space(pool.observation_space, pool.num_envs)
        self.action_space = batch_space(pool.action_space, pool.num_envs)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": ["rgb_array"]}
        self.render_mode = pool.render_mode

    def __getattr__(self, name: str) -> Any:
        """The wrappers were written for the pool, and may read its `config` and the like."""
        if name == "_pool":  # It is not set yet, as while this object is being copied.
            raise AttributeError(name)
        return getattr(self._pool, name)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        """Reset every row, in a new pool if there is a seed or if a training aid must be turned off."""
        config = self._pool.config
        changes: dict[str, object] = {}
        if self._is_for_evaluation:
            changes = {name: False for name in _TRAINING_AIDS if config.get(name)}
        if seed is not None:
            changes["seed"] = seed % _SEED_LIMIT
            if config.get("env_seed"):  # A seed for each row, which EnvPool would prefer.
                changes["env_seed"] = []
        if changes:
            self._remake(config | changes)
        return self._pool.reset(options=options) if options else self._pool.reset()

    def step(self, actions: Any) -> Any:
        return self._pool.step(actions)

    def render(self) -> Any:
        return self._pool.render()

    def close_extras(self, **_: Any) -> None:
        """Close the pool, unless it is lent. `VectorEnv.close` calls this."""
        if self._is_owned:
            self._pool.close()

    def _remake(self, config: dict[str, object]) -> None:
        """Replace the pool by a new one of the same task, with this `config` and the same settings for rendering."""
        old = self._pool
        pool_class = type(old)
        spec_class = type(old.spec)
        spec = spec_class(spec_class.gen_config(**config))
        self._pool = pool_class(spec)
        for name, setting in vars(old).items():
            if name.startswith("_render"):
                setattr(self._pool, name, setting)
        if self._is_owned:
            old.close()
        self._is_owned = True  # Whoever made the old pool, this one is ours to close.


class _PoolVector(VectorWrapper[Any, Any, Any]):
    """The user's wrappers, if there are any, around the stand-in for their pool."""

    def __init__(self, pool: _RemadePool, wrappers: list[Any], is_owned: bool) -> None:
        """The `wrappers` come outermost first. Our own keep the stand-in, and lent ones get it only for each call."""
        super().__init__(wrappers[0] if wrappers else pool)
        self._pool = pool
        self._holder = wrappers[-1] if wrappers else self
        """The layer whose `env` is the pool."""
        if is_owned:
            self._holder.env = pool

    @property
    def action_masks(self) -> Any:
        """The outermost wrapper's method. If it has none, the `AttributeError` makes this object lack it too."""
        return self.env.action_masks  # type: ignore[attr-defined]

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        with self._standing_in():
            return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        with self._standing_in():
            observations, rewards, terminated, truncated, infos = self.env.step(actions)
        if isinstance(infos, list):  # As DictInfoToList gives it.
            return observations, rewards, terminated, truncated, [_without_bookkeeping(info) for info in infos]
        return observations, rewards, terminated, truncated, _without_bookkeeping(infos)

    def render(self) -> Any:
        with self._standing_in():
            return self.env.render()

    @contextmanager
    def _standing_in(self) -> Iterator[None]:
        """Put the stand-in inside the wrappers for one block. Wrappers that were lent then get their own pool back."""
        held = self._holder.env
        self._holder.env = self._pool
        try:
            yield
        finally:
            self._holder.env = held


def _without_bookkeeping(info: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in info.items() if name not in _BOOKKEEPING}
