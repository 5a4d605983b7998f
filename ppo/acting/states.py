"""A released import path. The fields of a state are listed in `ppo.policy.states`."""

from ppo.policy.states import StateLayout  # noqa: F401
