ENV_ID: ppo.robots:GetUp-v0
ENV_KWARGS:
  model: a1/a1.urdf
