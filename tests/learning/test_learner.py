import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo import losses
from ppo.acting.episodes import Ongoing
from ppo.acting.runner import Runner
from ppo.base.backend import keras, tf
from ppo.learning.adam import Adam
from ppo.networks import Actor, Critic
from tests.runs import agent, log, toy, train, weights
from tests.toys import ANSWERS


def test_the_clipped_surrogate_takes_the_worse_of_two_views():
    ratios, advantages = tf.constant([1.5, 0.5, 1.5, 0.5]), tf.constant([2.0, 2.0, -2.0, -2.0])
    assert_allclose(
        losses.clipped_surrogate(tf.math.log(ratios) - 3, -3.0, advantages, 0.2), [-2.4, -1.0, 3.0, 1.6], rtol=1e-6
    )


def test_only_bounded_means_past_the_limit_are_penalised():
    means = tf.constant([[1.0, -3.1, 9.0]])
    assert_allclose(losses.bound_loss(means, np.array([True, True, False])), [4.0], rtol=1e-6)


def test_the_actors_loss_is_the_surrogate_less_the_entropy_bonus_plus_the_bound_loss():
    loss = losses.actor_loss(
        losses.clipped_surrogate,
        log_probs=tf.math.log([0.75]),
        old_log_probs=tf.math.log([0.5]),
        advantages=tf.constant([2.0]),
        clip=0.2,
        entropy=tf.constant([3.0]),
        entropy_coef=0.1,
        outputs=tf.constant([[3.1]]),
        is_bounded=np.array([True]),
        bound_coef=10,
    )
    assert_allclose(loss, [-1.2 * 2 - 0.1 * 3 + 10 * 2**2], rtol=1e-6)


def test_approx_kl_averages_to_the_divergence_of_two_gaussians():
    x = np.random.default_rng(0).standard_normal(200_000)  # From N(0, 1) to N(0.5, 1) it is 0.125.
    assert np.mean(losses.approx_kl(tf.constant(0.5 * x - 0.125))) == pytest.approx(0.125, rel=0.02)


@pytest.mark.parametrize("max_norm", [None, 0.5])
def test_adam_agrees_with_keras(max_norm):
    rng, shapes = np.random.default_rng(0), [(3, 2), (2,)]
    ours, theirs = ([keras.Variable(np.ones(shape, "f")) for shape in shapes] for _ in range(2))
    adam, reference = Adam(ours, max_norm), keras.optimizers.Adam(0.1, global_clipnorm=max_norm)
    for size in (0.01, 10, 1, 0.1):
        gradients = [tf.constant(size * rng.normal(size=shape), tf.float32) for shape in shapes]
        adam.apply(gradients, 0.1)
        reference.apply(gradients, theirs)
    for mine, expected in zip(ours, theirs, strict=True):
        assert_allclose(mine.numpy(), expected.numpy(), rtol=1e-5)


def test_the_networks_have_the_documented_interface_and_orthogonal_weights():
    actor, states = Actor(3, 2, [8, 8]), np.ones((5, 3))
    action, distribution = actor(states)
    assert (action.shape, distribution.log_prob(action).shape, Critic(3, [8])(states).shape) == ((5, 2), (5,), (5, 1))
    kernel = actor.named_variables()["hidden_1/kernel"].numpy()
    assert_allclose(kernel.T @ kernel, 2 * np.eye(8), atol=1e-5)


def log_prob(distribution, samples):
    """TensorFlow Probability's log-probabilities of [N, width] samples, as a rollout holds them."""
    if distribution.event_shape.rank == 0:
        samples = samples[..., 0]
    return distribution.log_prob(tf.cast(samples, distribution.dtype))


@pytest.mark.parametrize(
    "layers", [{"ACTIVATION": "relu", "LAYER_NORM": True}, {"ACTIVATION": "tanh", "LAYER_NORM": False}]
)
@pytest.mark.parametrize("actions", ANSWERS)
def test_the_numpy_policy_is_the_keras_actor(actions, layers):
    made = agent(ENV_ID=toy("Cue"), ENV_KWARGS={"actions": actions, "observations": "dict"}, **layers)
    rng = np.random.default_rng(0)
    made.actor.set_weights([rng.normal(0, 0.4, w.shape) for w in made.actor.get_weights()])
    policy, states = made._run.learner.policy(), rng.normal(0, 9, (50, 4)).astype("f")
    outputs = policy.outputs(states)
    samples = policy.sample(outputs + policy.noise(rng, 50)).astype("f")
    distribution = made.actor(states)[1]
    assert_allclose(policy.log_prob(outputs, samples), log_prob(distribution, samples), atol=2e-4)
    ours = made.actor.log_prob_and_entropy(made.actor.forward(states), samples.astype("f"))
    assert_allclose(ours, [log_prob(distribution, samples), distribution.entropy()], atol=2e-4)


@pytest.mark.slow
def test_the_first_ratio_is_one_in_every_iteration(tmp_path):
    losses = log(train(tmp_path, ACTOR_LR=0, LOG_STD=[0, -1]).run_dir, "loss")
    assert (losses.approx_kl.abs() < 1e-9).all()
    assert (losses.clip_fraction == 0).all()
    # A Gaussian's entropy is log(sigma) + 1.4189, and log(sigma) falls by a quarter in each iteration.
    assert_allclose(losses.entropy, 1.41894 - np.arange(4) / 4, atol=1e-4)


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "CartPole-v1"])
@pytest.mark.slow
def test_eager_and_compiled_updates_agree(env_id):
    params = {"ENV_ID": env_id, "NUM_ITERATIONS": 2, "MINIBATCH_SIZE": 100, "ENTROPY_LOSS_COEF": 0.01}
    eager, compiled = train(eager=True, **params), train(**params)
    assert np.abs(weights(compiled) - weights(agent(**params))).max() > 1e-3
    assert_allclose(weights(eager), weights(compiled), rtol=1e-4, atol=2e-5)
    assert_allclose(eager.critic_loss_history, compiled.critic_loss_history, rtol=1e-4)


def test_an_epoch_weighs_each_sample_once_whatever_the_minibatch_size():
    made = agent(MINIBATCH_SIZE=85, ACTOR_LR=0, CRITIC_LR=0, VALUE_LOSS_COEF=2)  # 256 = 3 * 85 + 1
    learner, runner = made._run.learner, Runner(made._run.plan.task, range(4))
    runner.start([Ongoing() for _ in range(4)])
    rollout = runner.collect(learner.policy(), 64, 0)
    misses = np.arange(256.0)
    returns = learner.values(rollout.samples(rollout.states)) + misses
    samples = learner.optimiser.samples(rollout, misses, returns, relevance=np.ones(len(rollout)))
    orders = (np.arange(256), np.arange(256)[::-1])
    minibatches = np.vstack([learner.shapes.cut_into_minibatches(order) for order in orders])
    result = learner.optimiser.take_steps(losses.clipped_surrogate, samples, minibatches, made.config.rates_at(0))
    assert result.actor_loss == pytest.approx(-127.5, rel=1e-4)
    assert result.critic_loss == pytest.approx(2 * np.mean(misses**2), rel=1e-4)


@pytest.mark.slow
def test_nothing_is_traced_twice_and_memory_is_flat():
    import psutil

    params = {"NUM_ITERATIONS": None, "MAX_EPISODE_STEPS": 7, "PLOT_INTERVAL": 1}
    made = train(TOTAL_STEPS=256 * 20, **params)
    before = psutil.Process().memory_info().rss
    plan = made._run.plan
    made._run.plan = type(plan)(**vars(plan) | {"config": plan.config.changed({"TOTAL_STEPS": 256 * 200 + 12})})
    made.train()
    learner = made._run.learner
    assert made.statistics["steps"] == 256 * 200 + 12
    (loops,) = learner.optimiser._loops.values()
    compiled = (*loops, learner.values._critic)
    assert [function._function.experimental_get_tracing_count() for function in compiled] == [1, 1, 1]
    assert psutil.Process().memory_info().rss - before < 15 * 2**20
