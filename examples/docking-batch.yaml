ENV_ID: docking_batch.py:Harbour
TOTAL_STEPS: 1000000
ADAPT: false
GAMMA: 0.97
CURRICULUM:
  distance: {levels: [0.5, 1, 2, 3, 4], success: 0.6}
CRITIC_ONLY: [truth]
