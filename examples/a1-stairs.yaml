ENV_ID: ppo.robots:Walk-v0
ENV_KWARGS:
  model: a1/a1.urdf
  terrain: stairs
  observations: {scan: true}  # Without this line the robot is blind.
