ENV_ID: cold_store.py:ColdStore
EXP_NAME: first
TOTAL_STEPS: 300000
BASELINE: cold_store.py:thermostat
