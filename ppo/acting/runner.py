"""The acting loop of training: one batch of environments, one rollout at a time.

A row is one place in the batch: an environment, or one agent. A state is all that the networks read at one step. A
sample is an action as it was drawn, before clipping and scaling. A change reads, sets or calls an attribute of the
environments, and the journal lists the earlier ones.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ppo.acting.episodes import Ongoing
from ppo.acting.holding import held_samples
from ppo.acting.journal import Journal
from ppo.acting.replaying import take_up
from ppo.acting.rows import Rows
from ppo.acting.staggering import Cuts
from ppo.acting.task import Task
from ppo.base import Array, InputError, RunError, machine
from ppo.envs import Change, InfoSums, Step, blown_up_rows, without_own_classes, without_rows
from ppo.memory import Rollout
from ppo.policy import Policy


class Runner:
    """Collects rollouts from some of a run's environments. `start` comes first."""

    def __init__(self, task: Task, env_ids: Sequence[int]) -> None:
        """`env_ids` are the successive numbers of its environments among all of the run's."""
        self._task = task
        self._rows = Rows(task, env_ids)
        self._now = 0
        """How many steps each row has taken in the run."""

    def start(self, episodes: Sequence[Ongoing], journal: Journal | None = None) -> set[str]:
        """Take up these episodes where they were. Returns the reasons why any had to start afresh instead."""
        journal = journal or Journal()
        self._now = journal.now
        return take_up(self._rows, episodes, journal)

    def collect(
        self,
        policy: Policy,
        steps: int,
        number: int,
        at_reset: Mapping[str, Any] | None = None,
        cuts: Cuts | None = None,
    ) -> Rollout:
        """Play `steps` steps in each environment. The rollout's `number` fixes its noise.

        `at_reset` are attributes for each environment to take when it is next reset. `cuts` say when to cut its episode
        short, which is done only in a batch that can.
        """
        for name, value in (at_reset or {}).items():
            self._rows.reach(Change("set at reset", name, value))
        while True:
            rollout = self._roll_out(policy, steps, number, self._cuts_due(cuts, steps))
            self._now += steps
            if len(rollout):  # Otherwise every row spent all its steps on a reset.
                return rollout

    def reach(self, change: Change) -> list[Any] | Exception:
        """Carry out a change, and return each environment's result. An error is returned, so that a worker lives on."""
        try:
            return self._rows.reach(change)
        except (InputError, RunError) as error:
            return error

    def close(self) -> None:
        self._rows.batch.close()

    def _cuts_due(self, cuts: Cuts | None, steps: int) -> dict[int, Array]:
        """Each of the next `steps` that has cuts, with the rows to cut."""
        if cuts is None or self._now >= cuts.end or not self._rows.batch.can_cut:
            return {}
        return cuts.due(self._rows.env_ids, self._now, steps)

    def _roll_out(self, policy: Policy, steps: int, number: int, cuts_due: Mapping[int, Array]) -> Rollout:
        """The first half of the paper's Algorithm 1: run the policy for T steps in each of B rows.

        `cuts_due` has the rows to cut after some of those steps.
        """
        task = self._task
        rows = self._rows
        rollout = Rollout(steps, len(rows), task.states.dtype, task.spaces.actions.width)
        rollout.env_ids[:] = rows.env_ids
        rollout.episode_numbers[:] = rows.episode_numbers
        rollout.hold = policy.hold
        info_sums = InfoSums(len(rows), task.log_info)
        noise = task.exploration.noise(policy, task.seed, rows.env_ids, number, steps)  # [T, B, outputs]
        all_outputs = np.empty_like(noise)
        memories: dict[str, Array] = {}  # Recurrent networks put their next memories here.

        for t in range(steps):
            outputs = policy.outputs(rows.states, memories, together=rows.batch.acts_together)
            samples = held_samples(policy.sample(outputs + noise[t]), rollout, t)
            all_outputs[t] = outputs
            rollout.states[t] = rows.states
            rollout.actions[t] = samples

            step = rows.step(samples, memories)
            dones = step.terminated | step.truncated
            rollout.rewards[t] = step.rewards
            rollout.terminated[t] = step.terminated
            rollout.dones[t] = dones

            ended = dones.nonzero()[0]
            blown_up = blown_up_rows(step.infos, ended)
            info_sums.add(without_rows(step.infos, blown_up, len(dones)))
            # Not learned from: the row was resetting or absent, or its physics blew up.
            for unreal in (step.skipped, blown_up):
                if len(unreal):
                    rollout.is_real[t, unreal] = False
                    rollout.rewards[t, unreal] = 0
            if len(ended):
                self._end_episodes(ended, step, rollout, t)
            if t in cuts_due:
                self._cut_episodes(cuts_due[t], rollout, t)

        rollout.log_probs[:] = policy.log_prob(all_outputs, rollout.actions)
        rollout.last_states[:] = rows.states
        rollout.info = info_sums.totals()
        rollout.can_replay = rows.batch.can_replay
        # A vector environment cannot be replayed, so a checkpoint needs its own state.
        saved = rows.batch.saved()
        if saved is not None:
            rollout.saved = {rows.env_ids[0]: saved}
        return rollout

    def _end_episodes(self, ended: Array, step: Step, rollout: Rollout, t: int) -> None:
        """Note how the episodes of the rows that `ended` at step `t` came out, and start their next ones."""
        rows = self._rows
        cut_short = ended[~step.terminated[ended]]
        if len(cut_short):  # The critic will value their final states, which the reset is about to replace.
            rollout.cuts.append((t, cut_short, rows.states[cut_short]))
        rollout.successes[t, ended] = rows.successes(step, ended)
        rows.episode_numbers[ended] += 1
        rows.reset(ended)

    def _cut_episodes(self, due: Array, rollout: Rollout, t: int) -> None:
        """End these rows' episodes after step `t` as a time limit would. A row between two episodes needs no cut."""
        rows = self._rows
        playing = due[rollout.is_real[t, due] & ~rollout.dones[t, due]]
        if not len(playing):
            return
        rollout.dones[t, playing] = True
        rollout.is_partial[t, playing] = True
        rollout.cuts.append((t, playing, rows.states[playing]))
        rows.episode_numbers[playing] += 1
        rows.cut(playing)


class RemoteRunner(Runner):
    """A runner in a worker. Its answers hold none of the user's classes, which the trainer may be unable to load."""

    def __init__(self, task: Task, env_ids: Sequence[int]) -> None:
        machine.stepping_processes = max(task.workers, 1)  # So that its physics takes only its share of the cores.
        super().__init__(task, env_ids)

    def reach(self, change: Change) -> list[Any] | Exception:
        answer = super().reach(change)
        if isinstance(answer, InputError):
            return answer
        if isinstance(answer, Exception):
            return RunError(str(answer))
        return without_own_classes(answer)
