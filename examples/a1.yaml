ENV_ID: ppo.robots:Walk-v0
ENV_KWARGS:
  model: a1/a1.urdf
  stand: {".*_upper_joint": 0.9, ".*_lower_joint": -1.8}
