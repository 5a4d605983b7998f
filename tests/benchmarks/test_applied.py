"""The applied tasks are sound environments, and their rules are worth comparing with."""

import math
from collections import deque
from functools import cache
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pytest import approx
from scipy import linalg, stats

from benchmarks.applied import battery, ordering
from benchmarks.suite import APPLIED, GROUPS, Memoryless

SEEDS = range(3)


@cache
def rule_of(name):
    return APPLIED[name].make_rule()


def one_step(name, action, luck, **state):
    """Step a task from a given state, with `luck` as every random number. Returns what `step` does."""
    env = APPLIED[name].env_class()
    env.reset(seed=0)
    assert state.keys() <= vars(env).keys()
    vars(env).update(state)
    env.np_random = SimpleNamespace(standard_normal=lambda: luck, random=lambda: luck, gamma=lambda *_: luck)
    return env.step(action)


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")  # Raw units are the point of these tasks.
@pytest.mark.parametrize("name", APPLIED)
def test_a_task_passes_gymnasiums_check(name):
    check_env(APPLIED[name].env_class(), skip_render_check=True)


@pytest.mark.parametrize("name", APPLIED)
def test_an_episode_under_the_rule_keeps_to_the_spaces_and_to_the_stated_length(name):
    task = APPLIED[name]
    env = task.env_class()
    rule = rule_of(name)
    rule.reset()
    observation, _ = env.reset(seed=0)
    steps = 0
    terminated = truncated = False
    while steps < task.episode_steps and not (terminated or truncated):
        steps += 1
        action = rule.act(observation)
        observation, reward, terminated, truncated, _ = env.step(action)
        assert action in env.action_space
        assert observation in env.observation_space
        assert reward <= 0
    assert terminated == (name in ("pricing", "irrigation"))
    assert truncated == (name not in ("pricing", "irrigation", "tank"))
    assert name == "pricing" or steps == task.episode_steps


@pytest.mark.parametrize("name", APPLIED)
def test_a_rule_beats_constant_and_random_actions(name):
    task = APPLIED[name]
    rule = rule_of(name)
    taken = []

    def act_and_record(observation):
        taken.append(rule.act(observation))
        return taken[-1]

    rule_score = task.score(SimpleNamespace(act=act_and_record, reset=rule.reset), SEEDS)
    space = task.env_class().action_space
    space.seed(0)
    if isinstance(space, gymnasium.spaces.Discrete):
        constants = range(space.n)
    else:
        constants = [space.low, (space.low + space.high) / 2, space.high, np.mean(taken, axis=0)]
    for constant in constants:
        assert rule_score > task.score(Memoryless(lambda _, action=constant: action), SEEDS)
    assert rule_score > task.score(Memoryless(lambda _: space.sample()), SEEDS)


def test_part_of_each_kind_is_set_aside_by_domain():
    assert len(GROUPS["applied-tuning"]) == 8
    assert len(GROUPS["applied-set-aside"]) == 4
    assert len(GROUPS["control-tuning"]) == len(GROUPS["control-set-aside"]) == 9
    tuning_domains = {name.split("-")[0] for name in GROUPS["tuning"]}
    assert tuning_domains.isdisjoint(name.split("-")[0] for name in GROUPS["set-aside"])


def test_an_endless_task_is_scored_over_its_stated_steps():
    seen = []

    def shut_pump(observation):
        seen.append(observation)
        return [0.0]

    APPLIED["tank"].score(Memoryless(shut_pump), seeds=[0])
    assert len(seen) == 2000


@pytest.mark.parametrize(("demand", "cost"), [(400.0, 24.0), (1500.0, 380.0)])
def test_a_day_of_ordering(demand, cost):
    # 600 kg stay overnight at 0.04, or 500 kg are owed at 0.76. Then 700 kg arrive.
    state = {"stock": 1000.0, "due_in_one_day": 700.0, "due_in_two_days": 900.0}
    observation, reward, *_ = one_step("ordering", [50.0], luck=demand, **state)
    assert observation == approx([1700 - demand, 900, 50])
    assert reward == approx(-cost)


def test_the_order_up_to_level_is_the_critical_quantile_of_four_days_demand():
    assert stats.gamma.cdf(ordering.ORDER_UP_TO, a=16, scale=300) == approx(0.76 / 0.80, abs=1e-5)


def test_the_tank_feels_the_pump_only_after_the_dead_time():
    # 216 m3/h too much for 10 s is 0.6 m3, or 100 mm over 6 m2. That costs 0.2, and moving the pump by 64 costs 0.256.
    state = {"level": 2500.0, "draw": 320.0, "flow": 536.0, "channel": deque([536.0] * 8)}
    observation, reward, *_ = one_step("tank", [600.0], luck=1.0, **state)
    assert observation == approx([2600, 330, 600, (7 * 536 + 600) / 360])
    assert reward == approx(-0.456)


def test_a_step_of_cruise_control():
    # 750 N hold 100 km/h on the flat. Asking for 1,250 N more adds 100 N in a step: 0.04 m/s2, at a jerk of 2 m/s3.
    # The gust adds 0.16 m/s2, so the speed gains 0.2 * 0.02 * 3.6 km/h.
    state = {"speed": 100.0, "set_speed": 102.0144, "grade": 0.0, "force": 750.0}
    observation, reward, *_ = one_step("cruise", [2000.0], luck=1.0, **state)
    assert observation == approx([100.0144, 2, 0.04, 850])
    assert reward == approx(-0.02 * (4 + 4 * 0.0016 + 0.5 * 4))


@pytest.mark.parametrize(("was_on", "wear"), [(False, 1.2), (True, 0.0)])
def test_a_minute_of_heating(was_on, wear):
    # The water gets 15 kW and radiates 9 kW, so it gains 0.6 K. The room loses 6 kW, so it gains 0.09 K, and 0.02 K
    # from the draught. At noon it is 4 K above the mean outside.
    state = {"room": 21.0, "water": 51.0, "outside": 1.0, "mean_outside": -3.0, "steps": 719, "is_on": was_on}
    observation, reward, *_ = one_step("thermostat", 1, luck=1.0, **state)
    assert observation == approx([21.11, 51.6, 1, 1])
    assert reward == approx(-(15 * 0.08 + 3 * 1.11**2) / 60 - wear)


@pytest.mark.parametrize(
    ("action", "luck", "die", "cost"),
    [
        (0, 0.43, [200, 1], 800),  # Scrap costs 0.02 * 200^2.
        (0, 0.41, [220, 1], 800),  # After one regrind, the chance of wear is 0.42.
        (0, 0.012, [0, 0], 60_800),  # At half the most wear, the chance of a crack is 0.2 / 16.
        (1, 0.9, [0, 2], 2500),
        (2, 0.9, [0, 0], 9000),
    ],
)
def test_a_shift_of_the_press(action, luck, die, cost):
    observation, reward, *_ = one_step("maintenance", action, luck, wear=200, regrinds=1)
    assert observation == approx(die)
    assert reward == approx(-cost)


def test_a_step_of_dosing():
    # 900 g/h come in and 600 g/h go, so five minutes add 25 g to 250 m3. The sensor reads 0.02 high.
    state = {"residual": 0.6, "demand": 0.9, "flow": 400.0, "steps": 71}
    observation, reward, *_ = one_step("dosing", [6.0], luck=1.0, **state)
    assert observation == approx([0.72, 550, 6])
    assert reward == approx(-(0.3 * 6 + 200 * 0.1) / 12)


@pytest.mark.parametrize(
    ("fare", "hours_left", "seats_after", "cost"),
    [
        (239.0, 100, 2, 181),  # The median customer pays up to 240, halfway from 100 to 380.
        (241.0, 100, 3, 0),
        (200.0, 1, 2, 220 + 2 * 420),  # Two seats fly empty.
    ],
)
def test_an_hour_of_selling_seats(fare, hours_left, seats_after, cost):
    observation, reward, terminated, *_ = one_step("pricing", [fare], luck=0.5, seats=3, hours_left=hours_left)
    assert observation == approx([seats_after, hours_left - 1])
    assert reward == approx(-cost)
    assert terminated == (hours_left == 1)


def test_the_last_fares_are_those_worked_out_by_hand():
    # In the last hour, fare * (419.6 - fare) / 319.6 is greatest at 209.8, where it is 137.72.
    assert rule_of("pricing").act(np.float32([1, 1])) == approx([209.8])
    assert rule_of("pricing").act(np.float32([1, 2])) == approx([(419.2 + 137.72) / 2], abs=0.01)


@pytest.mark.parametrize(
    ("action", "queues", "cost"),
    [
        (0, [2, 0, 15], 18 * 12),
        (2, [1, 0, 15], 17 * 12 + 300),  # That dock is full.
        (3, [1, 0, 15], 17 * 12 + 300),
    ],
)
def test_a_lorry_at_the_gate(action, queues, cost):
    # With a draw of 0.2, the first two docks finish a lorry if they have one.
    observation, reward, *_ = one_step("queues", action, luck=0.2, queues=[2, 0, 15])
    assert observation == approx(queues)
    assert reward == approx(-cost)


def test_a_step_of_the_islands_grid():
    # The battery holds only 10 kWh, which is 120 kW for five minutes. So supply is 30 kW short.
    observation, reward, *_ = one_step("battery", [750.0, 300.0], luck=1.0, load=900.0, generator=740.0, charge=10.0)
    assert observation == approx([700 + 186 + 45, 750, 0])
    assert reward == approx(-(0.9 + 0.25 + 0.4 + 1.44 + 3e-5 * 890**2))


def test_the_batterys_gains_are_those_of_scipys_riccati_solver():
    dynamics = np.diag([0.93, 0, 1])
    controls = np.array([[0, 0], [1, 0], [0, -1 / 12]])
    state_costs = np.diag([1e-3, 4e-3, 3e-5])
    action_costs = np.array([[5.1e-3, 1e-3], [1e-3, 1.1e-3]])
    cross_costs = np.array([[-1e-3, -1e-3], [-4e-3, 0], [0, 0]])
    to_go = linalg.solve_discrete_are(dynamics, controls, state_costs, action_costs, s=cross_costs)
    curvature = action_costs + controls.T @ to_go @ controls
    gains = -np.linalg.solve(curvature, controls.T @ to_go @ dynamics + cross_costs.T)
    assert battery.regulator_gains() == approx(gains)


def test_a_year_of_fishing():
    # 300,000 t are left, half of what the sea carries, so they grow by 0.15, and by 0.1 from luck.
    observation, reward, *_ = one_step("harvesting", [50_000.0], luck=1.0, stock=350_000.0)
    assert observation == approx([300_000 * math.exp(0.25) + 500])
    assert reward == approx(-0.03 * 10_000**2)


@pytest.mark.parametrize(
    ("asked_gap", "gap", "cost"), [(11.0, 11.6, 3 * 0.21 + 2 * 0.4), (62.0, 32.0, 3 * 8.01 + 2 * 20)]
)
def test_a_step_of_rolling(asked_gap, gap, cost):
    # The stand is three times as stiff as the strip, so a gap of 11.6 takes 3/4 of 10.4 mm off, and leaves 14.2.
    # A gap of 32 leaves all 22 mm. The rolls' surface adds 0.01.
    observation, reward, *_ = one_step("rolling", [asked_gap], luck=1.0, entry=22.0, temperature=1000.0, gap=12.0)
    assert observation == approx([22.05, 1001.5, gap])
    assert reward == approx(-cost)


@pytest.mark.parametrize(
    ("soil", "weeks_left", "soil_after", "other_cost"),
    [
        (21.0, 14, 56 - 0.8 * (15 + 35 * 0.70711), 0.2 * 14_000 * 0.70711),  # Growth is sin(135 degrees).
        (100.0, 1, 120 - (15 + 35 * 0.08716), 60 * 51.949),  # Growth is sin(5 degrees), and 15 mm drain away.
    ],
)
def test_a_week_of_irrigation(soil, weeks_left, soil_after, other_cost):
    # 10,000 m3 are 25 mm, and cost 800 + 300. It rains 10 mm.
    observation, reward, terminated, *_ = one_step(
        "irrigation", [10_000.0], luck=10.0, soil=soil, weeks_left=weeks_left
    )
    assert observation == approx([soil_after, weeks_left - 1], rel=1e-5)
    assert reward == approx(-(1100 + other_cost), rel=1e-5)
    assert terminated == (weeks_left == 1)
