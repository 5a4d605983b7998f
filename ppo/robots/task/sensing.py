"""Fit a legged robot's observations to what its servos report."""

from dataclasses import replace

from ppo.robots.motors import Actuation
from ppo.robots.task.overlay import chosen_observations
from ppo.robots.task.settings import Settings
from ppo.robots.task.terms import Observation, TaskT, Terms

JOINT_SENSORS = ("joint_angles", "joint_speeds")


def with_joints_as_sensed(terms: Terms[TaskT], actuation: Actuation, settings: Settings) -> Terms[TaskT]:
    """These terms, with the critic told whatever the actor cannot sense of its joints, or is not to see."""
    exact = {name: Observation(term.function) for name, term in terms.observations.items() if name in JOINT_SENSORS}
    if not actuation.reports_angles:
        sensed = {name: term for name, term in terms.observations.items() if name not in JOINT_SENSORS}
        terms = replace(terms, observations=sensed)

    seen = chosen_observations(terms, settings)
    unseen = {name: term for name, term in exact.items() if name not in seen}
    return replace(terms, critic_observations=terms.critic_observations | unseen)
