ENV_ID: docking.py:Docking
TOTAL_STEPS: 80000
ADAPT: false
GAMMA: 0.97

# Far from the dock, a boat that steers at random almost never finds it. So it starts near.
CURRICULUM:
  distance: {levels: [0.5, 1, 2, 3, 4], success: 0.6}

# The critic may know where the boat really is, and how the water flows. The actor has only its sensors.
CRITIC_ONLY: [truth]
