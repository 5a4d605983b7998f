"""Applied tasks in their own units, each with a rule to compare a policy with. `benchmarks/suite.py` lists them.

A reward is minus a cost. Each file stands alone, as a user's would, and tells ppo nothing about how to learn it.
"""
