"""What each kind of task's controller does in its own way. The file of the same name in `c/` is the same in C."""

from ppo.tools.hardware.design import Design
from ppo.tools.hardware.rules.get_up import RisersRule
from ppo.tools.hardware.rules.lift import LiftersRule
from ppo.tools.hardware.rules.reach import ReachersRule
from ppo.tools.hardware.rules.rule import Rule, Sensors
from ppo.tools.hardware.rules.walk import WalkersRule
from ppo.tools.hardware.tasks import Lifting, Reaching, Rising, Walking


def rule_of(design: Design) -> Rule:
    """The rule of a controller that has just been started."""
    match design.task:
        case Walking() as walking:
            return WalkersRule(design, walking)
        case Rising() as rising:
            return RisersRule(design, rising)
        case Reaching() as reaching:
            return ReachersRule(design, reaching)
        case Lifting() as lifting:
            return LiftersRule(design, lifting)
