ENV_ID: ppo.robots:Walk-v0
ENV_KWARGS:
  model: examples/balancer.urdf
