# MinAtar's Breakout through the convolutions, with the settings and the game of gymnax's published PPO.
# pip install minatar==1.0.15
ENV_ID: minatar.gym:BaseEnv
ENV_KWARGS: {game: breakout, use_minimal_action_set: true, sticky_action_prob: 0}
MAX_EPISODE_STEPS: 1000
WRAPPERS: [{DtypeObservation: {dtype: uint8}}]
SHARE_CONVOLUTIONS: true
TOTAL_STEPS: 10000000
NUM_ENVS: 64
EPISODE_STEPS: 8192
NUM_TRAIN_EPOCHS: 4
MINIBATCH_SIZE: 1024
ACTOR_LR: 5e-4
CRITIC_LR: 5e-4
GAMMA: 0.999
LAMBDA: 0.95
ENTROPY_LOSS_COEF: 0.01
