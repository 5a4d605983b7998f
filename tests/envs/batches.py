"""The batch that training would step, without planning a run."""

from ppo.envs import Batching, probe


def training_batch(source, rows, may_replace=True):
    facts = probe(source)
    return Batching.choose(source, facts, may_replace).make(source, rows, facts.spaces)
