ENV_ID: ppo.robots:Reach-v0
ENV_KWARGS:
  model: kuka_iiwa/model.urdf
