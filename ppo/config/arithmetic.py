"""Work out what the merged layers leave open, and make their numbers fit together: copies, workers and sizes."""

import math
import secrets
from datetime import datetime
from typing import Any

from ppo.base import InputError
from ppo.base.machine import available_cores
from ppo.config.defaults import DEFAULT_TOTAL_STEPS, holds
from ppo.config.key import Is
from ppo.config.keys import KEYS, Config, key_of, plain
from ppo.config.layers import USERS_KINDS, Kind, Layer, Merged
from ppo.config.task_facts import TaskFacts

USUAL_COPIES = 16
SHORTEST_ROLLOUT = 24
"""With many copies, the steps that each takes in an iteration."""
MINIBATCHES = 32
"""With many copies, how many minibatches a rollout makes."""

EVALUATIONS_PER_RUN = 10
LEAST_ITERATIONS_BETWEEN_EVALUATIONS = 10
MOST_STEPS_BETWEEN_EVALUATIONS = 200_000
"""A huge budget is seldom meant to be spent, and a run that is stopped early needs a best policy too."""
ROW_STEPS_BETWEEN_EVALUATIONS = 1000
"""The steps that each row of a large vector takes between evaluations, since one plays an episode on them all."""


class Arithmetic:
    """`config` is the result. `layers` has each value that was worked out, and `notes` what the user should know."""

    def __init__(self, merged: Merged, task: TaskFacts) -> None:
        self.config = merged.config()
        self.layers: list[Layer] = []
        self.notes: list[str] = []
        self._task = task
        self._typed = merged.fields_from(USERS_KINDS)
        """The fields that the user gave. Only those get a note when they are adjusted."""
        self._settled = merged.fields_from((*USERS_KINDS, Kind.TASK, Kind.KEPT))
        """The fields that no rule may choose."""

        self._name_the_run()
        self._drop_idle_keys()
        if task.lacks_its_vector:
            self._do_without_the_vector(merged)
        if task.is_object:
            self._use_the_object()
        elif task.vector_size:
            self._count_vectors()
        else:
            self._count_copies()
        self._size_wide_rollouts()
        self._count_epochs_and_queue()
        self._space_evaluations()

    def _set(self, reason: str, **params: Any) -> None:
        """Give each field its value. One that was settled, and has that value already, keeps its source."""
        new = {}
        for field, value in params.items():
            if field not in self._settled or value != getattr(self.config, field):
                new[field] = value
        self.config = self.config.changed(new)
        for field, value in new.items():
            # What may not change on a resume is not worked out again then.
            kind = Kind.KEPT if Is.FIXED in KEYS[field].traits else Kind.WORKED_OUT
            self.layers.append(Layer(kind, reason, {field: plain(value)}))

    def _name_the_run(self) -> None:
        if self.config.exp_name is None:
            self._set("the date and time", exp_name=datetime.now().strftime("%Y-%m-%d_%H-%M-%S"))
        if self.config.seed is None:
            self._set("drawn at random", seed=secrets.randbelow(2**31))
        if not (self.config.total_steps or self.config.num_iterations):
            self._set("default, as no limit is set", total_steps=DEFAULT_TOTAL_STEPS)

    def _drop_idle_keys(self) -> None:
        """Those that the learner would act on, though this task has no use for them."""
        for field, key in KEYS.items():
            is_idle = key.only in key.defaults and not holds(key.only, self.config, self._task)
            if is_idle and getattr(self.config, field) is not None:
                self._set(f"used only if {key.only}", **{field: None})
        has_own_networks = self.config.actor_body and self.config.critic_body
        if self.config.conv_layers and (has_own_networks or not self._task.image_sides):
            cause = "your networks take the images" if self._task.image_sides else "there are no uint8 images"
            self._set(cause, conv_layers=None)
            if "conv_layers" in self._typed:
                self.notes.append(f"CONV_LAYERS has no effect: {cause}.")

    def _do_without_the_vector(self, merged: Merged) -> None:
        """Hundreds of separate simulators would crawl, so a few collect the same number of steps."""
        from_task = [layer.params for layer in merged.layers if layer.kind is Kind.TASK]
        rows = from_task[-1].get("num_envs", 0) if from_task else 0
        if rows <= USUAL_COPIES or "num_envs" in self._typed:
            return
        self._settled -= merged.fields_from([Kind.TASK]) & {"num_envs", "num_workers"}
        if "episode_steps" not in self._settled:
            steps = max(rows * SHORTEST_ROLLOUT, self.config.episode_steps)
            self._set("as many steps as the task's own vector would take", episode_steps=steps)
        if "num_envs" not in self._settled:
            self.notes.append(
                f"The task's own vector of {rows:,} cannot be wrapped or stepped one by one, so this run trains on a "
                "few separate copies, which is slower."
            )

    def _use_the_object(self) -> None:
        rows = self._task.vector_size or self._task.agents or 1
        forced = {"num_envs": rows, "num_workers": 0, "env_kwargs": {}, "eval_env_kwargs": {}}
        typed = [field for field in forced if field in self._typed]
        unmet = [key_of(field) for field in typed if getattr(self.config, field) != forced[field]]
        if unmet:
            keys = " or ".join(unmet)
            self.notes.append(f"An environment object is used without {keys}. Pass a function that makes one.")
        self._set("there is one environment object", **forced)
        if self._needs_workers:
            raise self._lack_of_workers("Pass a function that makes the environment")

    def _count_vectors(self) -> None:
        """Each worker steps one."""
        size = self._task.vector_size
        workers = self._with_one_if_needed(self.config.num_workers)
        rows = size * max(workers, 1)
        if "num_envs" in self._typed and self.config.num_envs != rows:
            self.notes.append(f"NUM_ENVS has no effect: each process steps one VectorEnv of {size}.")
        elif workers > 1 and "num_envs" not in self._typed:
            self.notes.append(f"Each of the {workers} workers steps a VectorEnv of {size}, so NUM_ENVS is {rows:,}.")
        self._set("one VectorEnv in each process", num_envs=rows, num_workers=workers)

    def _count_copies(self) -> None:
        """A copy of a multi-agent world is never split among workers, and NUM_ENVS counts its agents."""
        agents = self._task.agents or 1
        asked = self.config.num_envs
        if "num_envs" in self._settled:
            copies = math.ceil(asked / agents)
        else:
            copies = max(count for count in range(1, USUAL_COPIES + 1) if self.config.episode_steps % count == 0)
        workers = self.config.num_workers if "num_workers" in self._settled else self._usual_workers(copies)
        workers = self._with_one_if_needed(workers)

        if "num_envs" in self._settled:
            workers = self._workers_that_fit(workers, copies)
            reason = "rounded up to whole worlds"
        elif "num_workers" in self._settled and self._copies_that_fit(workers, copies) > copies:
            copies = self._copies_that_fit(workers, copies)
            reason = "raised to give every worker the same share"
            self.notes.append(
                f"NUM_WORKERS is {workers}, so by default NUM_ENVS is {copies * agents}. That changes the result; "
                "set NUM_ENVS to keep it."
            )
        else:
            workers = self._workers_that_fit(workers, copies)
            reason = f"the most copies, up to {USUAL_COPIES}, that divide EPISODE_STEPS"
        if "num_envs" in self._typed and copies * agents != asked:
            self.notes.append(f"NUM_ENVS counts agents, and is rounded up to {copies * agents}: {agents} in each copy.")
        self._set(reason, num_envs=copies * agents)
        self._set("as many as suit the task, its copies and the cores", num_workers=workers)

    def _usual_workers(self, copies: int) -> int:
        # A function from a script may close over things that it expects to share, so it stays in this process.
        if self._task.is_function or self._task.is_light:
            return 0
        workers = min(available_cores(), math.ceil(copies / 2))
        return workers if workers > 1 else 0

    def _copies_that_fit(self, workers: int, copies: int) -> int:
        """With a lag, an update takes shares from any workers, so all must be of one size."""
        if self.config.max_policy_lag:
            return math.ceil(copies / workers) * workers
        return max(copies, workers)

    def _workers_that_fit(self, workers: int, copies: int) -> int:
        if workers > copies:
            if "num_workers" in self._typed:
                self.notes.append(f"Using {copies} workers, not NUM_WORKERS = {workers}: each needs an environment.")
            return copies
        if not self.config.max_policy_lag or copies % workers == 0:
            return workers
        if "num_workers" in self._typed:
            raise InputError("with MAX_POLICY_LAG above 0, NUM_ENVS must be a multiple of NUM_WORKERS.")
        return max(count for count in range(1, workers) if copies % count == 0)

    @property
    def _needs_workers(self) -> bool:
        return bool(self.config.max_policy_lag or self.config.ray_address)

    def _with_one_if_needed(self, workers: int) -> int:
        if workers or not self._needs_workers:
            return workers
        if "num_workers" in self._typed:
            raise self._lack_of_workers("Set NUM_WORKERS to 1 or more")
        return 1

    def _lack_of_workers(self, remedy: str) -> InputError:
        key = "RAY_ADDRESS" if self.config.ray_address else "MAX_POLICY_LAG"
        return InputError(f"{key} needs workers. {remedy}.")

    @property
    def _is_wide(self) -> bool:
        """Whether the usual rollout would leave each copy too few steps."""
        return bool(self.config.num_envs * SHORTEST_ROLLOUT > Config.model_fields["episode_steps"].default)

    def _size_wide_rollouts(self) -> None:
        if not self._is_wide:
            return
        before = self.config
        sequence = before.sequence_length if before.recurrent else 0
        steps = before.num_envs * max(SHORTEST_ROLLOUT, sequence)
        reason = f"default, as NUM_ENVS is {before.num_envs:,}"
        if "episode_steps" not in self._settled and steps > before.episode_steps:
            self._set(reason, episode_steps=steps)
        size = max(before.minibatch_size, min(steps, self.config.iteration_steps) // MINIBATCHES)
        size = math.ceil(size / self.config.steps_in_a_row) * self.config.steps_in_a_row
        if "minibatch_size" not in self._settled and size > before.minibatch_size:
            self._set(reason, minibatch_size=size)
        sizes = {field: getattr(self.config, field) for field in ("episode_steps", "minibatch_size")}
        grown = [f"{key_of(field)} is {new:,}" for field, new in sizes.items() if new != getattr(before, field)]
        if grown and "num_envs" in self._typed:
            self.notes.append(f"NUM_ENVS is {before.num_envs:,}, so by default {', '.join(grown)}.")

    def _count_epochs_and_queue(self) -> None:
        config = self.config
        if config.loss == "impala":
            if "num_train_epochs" in self._typed and config.num_train_epochs != 1:
                self.notes.append("NUM_TRAIN_EPOCHS has no effect: the impala LOSS takes one pass.")
            self._set("the impala LOSS takes one pass", num_train_epochs=1)
        if config.max_policy_lag and not config.queue_size:
            self._set("MAX_POLICY_LAG times NUM_WORKERS", queue_size=config.max_policy_lag * config.num_workers)
        elif config.queue_size and not config.max_policy_lag:
            self._set("used only if MAX_POLICY_LAG is above 0", queue_size=None)

    def _space_evaluations(self) -> None:
        config = self.config
        if self._task.is_object:
            if "eval_every" in self._typed and config.eval_every:
                self.notes.append("EVAL_EVERY has no effect on an environment object. Pass a function that makes one.")
            self._set("an environment object has no second copy to evaluate on", eval_every=0)
        elif "eval_every" not in self._settled:
            steps = min(config.planned_steps / EVALUATIONS_PER_RUN, MOST_STEPS_BETWEEN_EVALUATIONS)
            every = max(math.ceil(steps / config.iteration_steps), LEAST_ITERATIONS_BETWEEN_EVALUATIONS)
            if self._is_wide and self._task.vector_size:
                every = max(every, ROW_STEPS_BETWEEN_EVALUATIONS // config.rollout_length)
            self._set("from the run's length", eval_every=every)
