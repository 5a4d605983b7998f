"""Finding what an `ENV_ID` names, and the hooks of its class, before any environment is made."""
