"""Work out what the merged layers leave open, and make their numbers fit together: copies, workers and sizes.

A layer is some params and where they came from, and a field is a key in lower case. A copy is one instance of the
environment. It fills one row of the batch, or a row for each of its agents, and `NUM_ENVS` counts rows. A vector is a
`VectorEnv`. With a lag, which is `MAX_POLICY_LAG` above 0, workers go on collecting while the learner updates.
"""

import math
import secrets
from datetime import datetime
from typing import Any

from ppo.base import InputError
from ppo.base.machine import available_cores
from ppo.config.adapting import settled_parts
from ppo.config.config import Config
from ppo.config.defaults import DEFAULT_TOTAL_STEPS, holds
from ppo.config.key import Is
from ppo.config.keys import KEYS, as_json_value
from ppo.config.layers import USERS_KINDS, Kind, Layer, Merged
from ppo.config.names import key_of
from ppo.config.schedule import Schedule
from ppo.config.task_facts import TaskFacts

DRAWN_SEEDS = 2**31
"""A seed that is drawn lies below this, so that it fits any library's 32-bit integer."""

USUAL_COPIES = 16
"""The most copies of an environment that a run has by default."""
COPIES_PER_WORKER = 2
"""By default, there is at most one worker for this many copies."""
SHORTEST_ROLLOUT = 24
"""With many copies, the steps that each takes in an iteration."""
MINIBATCHES = 32
"""With many copies, how many minibatches a rollout makes."""

MOST_NUMBERS_TO_REUSE = 2**22
"""The most observed numbers in a rollout that is reused by default: 16 MB."""

EVALUATIONS_PER_RUN = 10
LEAST_ITERATIONS_BETWEEN_EVALUATIONS = 10
MOST_STEPS_BETWEEN_EVALUATIONS = 200_000
"""A huge budget is seldom meant to be spent, and a run that is stopped early needs a best policy too."""
ROW_STEPS_BETWEEN_EVALUATIONS = 1000
"""The steps that each row of a large vector takes between evaluations, since one plays an episode on them all."""


class Arithmetic:
    """Works out the params that no layer settles, as it is made. Raises `InputError` for numbers that cannot fit."""

    def __init__(self, merged: Merged, task: TaskFacts) -> None:
        self.config = merged.config()
        """The params. Each step below replaces them with a changed copy."""
        self.layers: list[Layer] = []
        """A layer for each value that was worked out, with the reason as its source."""
        self.notes: list[str] = []
        """Sentences for the user, about their own values that were adjusted or have no effect."""
        self._task = task
        self._from_user = merged.fields_given_by(USERS_KINDS)
        """The fields that the user gave. Only those get a note when they are adjusted."""
        self._settled = merged.fields_given_by((*USERS_KINDS, Kind.TASK, Kind.KEPT))
        """The fields that no rule may choose: the user or the task gave them, or a stored run must keep them."""

        # The order matters: later steps read the budget, the copies, the workers and the sizes that earlier ones set.
        self._fill_name_seed_and_budget()
        self._drop_idle_keys()
        self._drop_idle_convolutions()
        self._drop_idle_sharing()
        if task.lacks_its_vector:
            self._do_without_the_vector(merged)
        if task.is_object:
            self._use_the_object()
        elif task.vector_size:
            self._count_vectors()
        else:
            self._count_copies()
        if self._has_many_copies:
            self._grow_sizes_with_the_copies()
        self._reuse_only_what_is_small()
        self._count_epochs()
        self._size_the_queue()
        self._space_evaluations()
        if self.config.baseline and not self.config.eval_every:
            self.notes.append("BASELINE has no effect: this run has no evaluations.")
        self._yield_to_given_keys(merged)

    def _set(self, reason: str, **params: Any) -> None:
        """Give each field its value, and a layer that has the `reason`. A settled value that stays keeps its source."""
        new_values = {}
        for field, value in params.items():
            stays = field in self._settled and value == getattr(self.config, field)
            if not stays:
                new_values[field] = value
        self.config = self.config.changed(new_values)
        for field, value in new_values.items():
            # What may not change on a resume is not worked out again then.
            kind = Kind.KEPT if Is.FIXED in KEYS[field].traits else Kind.WORKED_OUT
            self.layers.append(Layer(kind, reason, {field: as_json_value(value)}))

    def _fill_name_seed_and_budget(self) -> None:
        """Give the run a name, a seed and a length, where it lacks them."""
        if self.config.exp_name is None:
            self._set("the date and time", exp_name=datetime.now().strftime("%Y-%m-%d_%H-%M-%S"))
        if self.config.seed is None:
            self._set("drawn at random", seed=secrets.randbelow(DRAWN_SEEDS))
        if self.config.total_steps is None and self.config.num_iterations is None:
            self._set("default, as no limit is set", total_steps=DEFAULT_TOTAL_STEPS)

    def _drop_idle_keys(self) -> None:
        """Set to null the keys that this task has no use for, such as `LOG_STD` with discrete actions.

        The learner acts on any of these keys that is not null, so a value that the user gave must go.
        """
        for field, key in KEYS.items():
            # `only` is the case in which a key has an effect. If that case is also among its `defaults`, the key is
            # null otherwise. Other idle keys, such as RECURRENT_UNITS, always have a value, and keep it.
            if key.only is None or key.only not in key.defaults:
                continue
            if not holds(key.only, self.config, self._task) and getattr(self.config, field) is not None:
                self._set(f"used only if {key.only}", **{field: None})

    def _drop_idle_convolutions(self) -> None:
        """Set `CONV_LAYERS` to null if no image would go through them."""
        if not self.config.conv_layers:
            return
        if not self._task.image_sides:
            cause = "there are no uint8 images"
        elif self.config.actor_body and self.config.critic_body:
            cause = "your networks take the images"
        else:
            return
        self._set(cause, conv_layers=None)
        if "conv_layers" in self._from_user:
            self.notes.append(f"CONV_LAYERS has no effect: {cause}.")

    def _drop_idle_sharing(self) -> None:
        """Turn `SHARE_CONVOLUTIONS` off unless both networks have ppo's own convolutions."""
        config = self.config
        both_convolve = config.conv_layers and not (config.actor_body or config.critic_body)
        if both_convolve or not config.share_convolutions:
            return
        cause = "the networks do not both use CONV_LAYERS"
        self._set(cause, share_convolutions=False)
        if "share_convolutions" in self._from_user:
            self.notes.append(f"SHARE_CONVOLUTIONS has no effect: {cause}.")

    def _do_without_the_vector(self, merged: Merged) -> None:
        """Set aside the task's own `NUM_ENVS`, which is meant for a vector that this run cannot use.

        A task may bring params and a vector of its own, but a run with wrappers, for one, must step separate copies.
        Hundreds of separate simulators would crawl, so a few collect the same number of steps.
        """
        task_layers = [layer for layer in merged.layers if layer.kind is Kind.TASK]
        if not task_layers or "num_envs" in self._from_user:
            return
        rows = task_layers[-1].params.get("num_envs", 0)
        if rows <= USUAL_COPIES:
            return
        from_task = merged.fields_given_by([Kind.TASK])
        # No longer settled, these two are chosen by `_count_copies`, as for any other task.
        self._settled -= from_task & {"num_envs", "num_workers"}
        if "episode_steps" not in self._settled:
            steps = max(rows * SHORTEST_ROLLOUT, self.config.episode_steps)
            self._set("as many steps as the task's own vector would take", episode_steps=steps)
        if "num_envs" not in self._settled:
            self.notes.append(
                f"The task's own vector of {rows:,} cannot be wrapped or stepped one by one, so this run trains on a "
                "few separate copies, which is slower."
            )

    def _use_the_object(self) -> None:
        """Fit the params to one environment that the caller has made, and that only this process can step."""
        rows = self._task.vector_size or self._task.agents or 1
        forced = {"num_envs": rows, "num_workers": 0, "env_kwargs": {}, "eval_env_kwargs": {}}
        overruled_keys = []
        for field, value in forced.items():
            if field in self._from_user and getattr(self.config, field) != value:
                overruled_keys.append(key_of(field))
        if overruled_keys:
            keys = " or ".join(overruled_keys)
            self.notes.append(f"An environment object is used without {keys}. Pass a function that makes one.")
        self._set("there is one environment object", **forced)
        if self._needs_workers:
            raise self._lack_of_workers("Pass a function that makes the environment")

    def _count_vectors(self) -> None:
        """Set `NUM_ENVS` and `NUM_WORKERS` for a `VectorEnv`. Each worker steps one, or else the trainer does."""
        size = self._task.vector_size
        workers = self._at_least_one_if_needed(self.config.num_workers)
        rows = size * max(workers, 1)
        if "num_envs" in self._from_user and self.config.num_envs != rows:
            self.notes.append(f"NUM_ENVS has no effect: each process steps one VectorEnv of {size}.")
        elif "num_envs" not in self._from_user and workers > 1:
            self.notes.append(f"Each of the {workers} workers steps a VectorEnv of {size}, so NUM_ENVS is {rows:,}.")
        self._set("one VectorEnv in each process", num_envs=rows, num_workers=workers)

    def _count_copies(self) -> None:
        """Set `NUM_ENVS` and `NUM_WORKERS` for separate copies of an environment.

        A copy of a multi-agent world is never split among workers, and `NUM_ENVS` counts its agents.
        """
        agents = self._task.agents or 1
        if "num_envs" in self._settled:
            copies = math.ceil(self.config.num_envs / agents)
            reason = "rounded up to whole worlds"
        else:
            copies = _largest_divisor(self.config.episode_steps, at_most=USUAL_COPIES)
            reason = f"the most copies, up to {USUAL_COPIES}, that divide EPISODE_STEPS"

        workers = self.config.num_workers if "num_workers" in self._settled else self._usual_workers(copies)
        workers = self._at_least_one_if_needed(workers)

        # If the numbers do not fit, add copies where only NUM_WORKERS is settled. Otherwise use fewer workers.
        copies_may_grow = "num_workers" in self._settled and "num_envs" not in self._settled
        if copies_may_grow and self._copies_that_fit(workers, copies) > copies:
            copies = self._copies_that_fit(workers, copies)
            reason = "raised to give every worker the same share"
            self.notes.append(
                f"NUM_WORKERS is {workers}, so by default NUM_ENVS is {copies * agents}. That changes the result; "
                "set NUM_ENVS to keep it."
            )
        else:
            workers = self._workers_that_fit(workers, copies)

        num_envs = copies * agents
        if "num_envs" in self._from_user and num_envs != self.config.num_envs:
            self.notes.append(f"NUM_ENVS counts agents, and is rounded up to {num_envs}: {agents} in each copy.")
        self._set(reason, num_envs=num_envs)
        self._set("as many as suit the task, its copies and the cores", num_workers=workers)

    def _usual_workers(self, copies: int) -> int:
        """The default number of workers for this many copies. One worker alone would gain nothing, so it is never 1."""
        # A function from a script may close over things that it expects to share, so it stays in this process.
        if self._task.is_function or self._task.is_light:
            return 0
        workers = min(available_cores(), math.ceil(copies / COPIES_PER_WORKER))
        return workers if workers > 1 else 0

    def _copies_that_fit(self, workers: int, copies: int) -> int:
        """The fewest copies, from `copies` up, that give each worker one or more.

        With a lag, an update takes its steps from whichever workers are ready, so all must have as many copies.
        """
        if self.config.max_policy_lag:
            return math.ceil(copies / workers) * workers
        return max(copies, workers)

    def _workers_that_fit(self, workers: int, copies: int) -> int:
        """The most workers, up to `workers`, that each get a copy. With a lag, all must get the same number."""
        if workers > copies:
            if "num_workers" in self._from_user:
                self.notes.append(f"Using {copies} workers, not NUM_WORKERS = {workers}: each needs an environment.")
            return copies
        if not self.config.max_policy_lag or copies % workers == 0:
            return workers
        if "num_workers" in self._from_user:
            raise InputError("with MAX_POLICY_LAG above 0, NUM_ENVS must be a multiple of NUM_WORKERS.")
        return _largest_divisor(copies, at_most=workers)

    @property
    def _needs_workers(self) -> bool:
        """Whether the params ask for something that the trainer cannot do in its own process."""
        return bool(self.config.max_policy_lag or self.config.ray_address)

    def _at_least_one_if_needed(self, workers: int) -> int:
        """`workers`, or 1 in place of 0 if the run needs a worker. A 0 that the user gave is then refused."""
        if workers or not self._needs_workers:
            return workers
        if "num_workers" in self._from_user:
            raise self._lack_of_workers("Set NUM_WORKERS to 1 or more")
        return 1

    def _lack_of_workers(self, remedy: str) -> InputError:
        """The error for a run that needs workers and can have none."""
        key = "RAY_ADDRESS" if self.config.ray_address else "MAX_POLICY_LAG"
        return InputError(f"{key} needs workers. {remedy}.")

    @property
    def _has_many_copies(self) -> bool:
        """Whether the usual rollout would leave each copy too few steps."""
        usual_steps: int = Config.model_fields["episode_steps"].default
        return self.config.num_envs * SHORTEST_ROLLOUT > usual_steps

    def _grow_sizes_with_the_copies(self) -> None:
        """Raise the default `EPISODE_STEPS` so that each copy takes enough steps, and `MINIBATCH_SIZE` to match."""
        before = self.config
        reason = f"default, as NUM_ENVS is {before.num_envs:,}"
        grown = []

        steps_per_copy = SHORTEST_ROLLOUT
        if before.recurrent:
            steps_per_copy = max(steps_per_copy, before.sequence_length)
        steps = before.num_envs * steps_per_copy
        if "episode_steps" not in self._settled and steps > before.episode_steps:
            self._set(reason, episode_steps=steps)
            grown.append(f"EPISODE_STEPS is {steps:,}")

        # A settled EPISODE_STEPS may be less than `steps`. A recurrent minibatch is rounded up to whole sequences.
        steps_to_split = min(steps, self.config.iteration_steps)
        least_size = max(before.minibatch_size, steps_to_split // MINIBATCHES)
        sequences = math.ceil(least_size / self.config.steps_in_a_row)
        size = sequences * self.config.steps_in_a_row
        if "minibatch_size" not in self._settled and size > before.minibatch_size:
            self._set(reason, minibatch_size=size)
            grown.append(f"MINIBATCH_SIZE is {size:,}")

        if grown and "num_envs" in self._from_user:
            self.notes.append(f"NUM_ENVS is {before.num_envs:,}, so by default {', '.join(grown)}.")

    def _reuse_only_what_is_small(self) -> None:
        """Drop `ADAPT`'s default of reusing rollouts if they are large, since it takes four times the memory."""
        config = self.config
        numbers = config.iteration_steps * self._task.observations * config.frame_stack
        is_large = numbers > MOST_NUMBERS_TO_REUSE or bool(self._task.image_sides)
        if config.adapt and is_large and "reuse_rollouts" not in self._settled:
            self._set("default, as a rollout is large", reuse_rollouts=0)

    def _count_epochs(self) -> None:
        """Set `NUM_TRAIN_EPOCHS` to 1 for IMPALA's loss, which has no clipping to make a second pass safe."""
        if self.config.loss != "impala":
            return
        if "num_train_epochs" in self._from_user and self.config.num_train_epochs != 1:
            self.notes.append("NUM_TRAIN_EPOCHS has no effect: the impala LOSS takes one pass.")
        self._set("the impala LOSS takes one pass", num_train_epochs=1)

    def _size_the_queue(self) -> None:
        """Give a run with a lag its default `QUEUE_SIZE`, and a run without one null."""
        config = self.config
        if config.max_policy_lag and not config.queue_size:
            self._set("MAX_POLICY_LAG times NUM_WORKERS", queue_size=config.max_policy_lag * config.num_workers)
        elif config.queue_size and not config.max_policy_lag:
            self._set("used only if MAX_POLICY_LAG is above 0", queue_size=None)

    def _space_evaluations(self) -> None:
        """Set `EVAL_EVERY` from the run's length, unless it is settled or there is nothing to evaluate on."""
        config = self.config
        if self._task.is_object and not self._task.has_evaluation_env:
            if "eval_every" in self._from_user and config.eval_every:
                self.notes.append("EVAL_EVERY has no effect on an environment object. Pass a function, or eval_env.")
            self._set("an environment object has no second copy to evaluate on", eval_every=0)
            return
        if "eval_every" in self._settled:
            return
        steps_between = min(config.planned_steps / EVALUATIONS_PER_RUN, MOST_STEPS_BETWEEN_EVALUATIONS)
        iterations = math.ceil(steps_between / config.iteration_steps)
        iterations = max(iterations, LEAST_ITERATIONS_BETWEEN_EVALUATIONS)
        if self._has_many_copies and self._task.vector_size:
            iterations = max(iterations, ROW_STEPS_BETWEEN_EVALUATIONS // config.rollout_length)
        self._set("from the run's length", eval_every=iterations)

    def _yield_to_given_keys(self, merged: Merged) -> None:
        """Turn off each part of `ADAPT` whose key the user or the task gave, unless `NOT_ADAPTED` is given too."""
        if not self.config.adapt or "not_adapted" in self._settled:
            return
        # A resume pins some defaults, so the layer that won does not say who chose a value.
        chosen_layers = [layer for layer in merged.layers if layer.kind in (*USERS_KINDS, Kind.TASK)]
        given = {field for layer in chosen_layers for field, value in layer.params.items() if value is not None}
        is_a_schedule_given = any(isinstance(value, Schedule) for field, value in self.config if field in given)
        parts = settled_parts(given, is_a_schedule_given)
        if parts:
            self._set("as their own keys are given", not_adapted=parts)


def _largest_divisor(number: int, at_most: int) -> int:
    """The largest whole number, up to `at_most`, that divides `number`."""
    return max(divisor for divisor in range(1, at_most + 1) if number % divisor == 0)
