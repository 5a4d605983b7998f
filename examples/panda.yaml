ENV_ID: ppo.robots:Reach-v0
ENV_KWARGS:
  model: franka_panda/panda.urdf
