/* What only an arm that reaches needs. */

#define GAP_SCALE $gap_scale /* The share of the reach within which `gap` shrinks with the distance. */

typedef struct {
    float target[3], hand[3], gap[3], leverage[MOVED], way[MOVED], lag[MOVED];
    float joint_angles[MOVED], joint_speeds[MOVED], last_action[MOVED];
} observed_terms;

static int are_task_readings_sound(const policy_sensors *sensors, const float target[3]) {
    (void)sensors;
    return is_near_shoulder(target);
}

static void start_task(policy_controller *controller) { (void)controller; }

static void take_goal(policy_controller *controller, const policy_sensors *sensors, const float target[3]) {
    (void)sensors;
    copy(controller->goal, target, 3);
}

static void observe_task(const policy_controller *controller, const policy_sensors *sensors, const float target[3],
                         observed_terms *terms) {
    hand_state hand;
    locate_hand(sensors, &hand);
    copy(terms->target, target, 3);
    copy(terms->hand, hand.place, 3);

    for (int k = 0; k < 3; k++) terms->gap[k] = target[k] - terms->hand[k];
    const float distance = root(dot(terms->gap, terms->gap));
    for (int k = 0; k < 3; k++) terms->gap[k] /= distance + GAP_SCALE * REACH;

    const float *pose = atlas_poses[nearest_in_atlas(target)];
    const float remoteness = distance / (distance + GAP_SCALE * REACH);
    for (int i = 0; i < MOVED; i++) {
        terms->way[i] = (pose[i] - sensors->angle[i]) * remoteness;
        terms->leverage[chain[i].joint] = dot(hand.motions[i], terms->gap) / REACH;
        terms->lag[i] = controller->target[i] - sensors->angle[i];
    }
}

static void drive(policy_controller *controller, const policy_sensors *sensors, const float target[3]) {
    (void)target;
    for (int i = 0; i < MOVED; i++) move_target(controller, sensors, i, controller->action[i]);
}
