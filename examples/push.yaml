ENV_ID: push.py:Push-v0
ENV_KWARGS:
  model: kuka_iiwa/model.urdf
  stand: [0, 0.35, 0, -2.0, 0, 0.8, 0]  # With its hand above the table, short of the cube.
