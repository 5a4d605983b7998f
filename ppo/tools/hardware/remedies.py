"""What to do about a buzz and about each kind of wear, for each kind of task, by the name of the rehearsal's check."""

WALKERS_REMEDIES = {
    "buzz": "Train with a more negative ENV_KWARGS.rewards.buzz, or a longer smoothing.",
    "joint speed": "Train with the motors' true ENV_KWARGS.speed, and with lower commands or frequency.",
    "saturation": "Check ENV_KWARGS.torque and speed. Train with a more negative rewards.strain, "
    "or lower commands or lift.",
    "stops": "Train with a wider ENV_KWARGS.margin, a more negative rewards.stops, "
    "or a stand that is further from the limits.",
    "collisions": "Train with ENV_KWARGS.collisions on and a more negative rewards.collision, "
    "or with a higher height or a wider stand.",
}

RISERS_REMEDIES = {
    "buzz": "Its motors leave it too far from its pose. Train with a higher ENV_KWARGS.stiffness, or another stand.",
    "joint speed": "Train with the motors' true ENV_KWARGS.speed, and with a lower pace.",
    "saturation": "Check ENV_KWARGS.torque and speed. Train with a more negative rewards.strain, or a lower pace.",
    "stops": "Train with a wider ENV_KWARGS.margin, or a more negative rewards.stops.",
    "collisions": "Train with a more negative ENV_KWARGS.rewards.tangle.",
    "flight": "Train with a lower ENV_KWARGS.pace, or a more negative rewards.flight.",
}

ARMS_REMEDIES = {
    "buzz": "Train with a more negative ENV_KWARGS.rewards.buzz.",
    "joint speed": "Train with the motors' true ENV_KWARGS.speed, and with a lower action_scale.",
    "saturation": "Check ENV_KWARGS.torque and speed. Train with a more negative rewards.strain, "
    "or a lower action_scale.",
    "stops": "Train with a wider ENV_KWARGS.margin, or a more negative rewards.stops.",
    "collisions": "Train with ENV_KWARGS.collisions on and a more negative rewards.collision.",
}

LIFTERS_REMEDIES = ARMS_REMEDIES | {
    "buzz": "Train with a more negative ENV_KWARGS.rewards.correction.",
    "saturation": "Check ENV_KWARGS.stiffness, torque and speed. Train with a lighter object, or a lower action_scale.",
}
