ENV_ID: ppo.robots:Lift-v0
ENV_KWARGS:
  model: franka_panda/panda.urdf
