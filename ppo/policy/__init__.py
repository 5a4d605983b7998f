"""What a policy is: its layers, its action distributions and the states that it reads."""

from ppo.policy.contract import Contract
from ppo.policy.policy import Policy
from ppo.policy.states import StateLayout
