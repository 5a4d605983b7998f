/* What only a robot that gets up needs. */

#define GOES_LIMP 1          /* After a cut-out only the damping is left, so the robot does not kick. */
#define EASES_MOVED_JOINTS 0 /* The straight way into the pose may lead through the ground, so the legs wait. */
#define FOLLOWING $following /* The share of the way to what is wanted that a target goes in one step. */
#define NEARLY_LEVEL_UP $nearly_level_up /* The cosine of the tilt under which the robot is nearly level. */
#define HANDOVER_STEPS $handover_steps /* After being nearly up for this long, it stands. */

/* The most that each target moves in a step. */
static const float largest_move[MOVED] = $largest_moves;
/* How far from the pose each joint of a robot that is nearly up may be. */
static const float nearly_in_pose[MOVED] = $nearly_in_pose;

typedef struct {
    float turning[3], up[3];
    float targets[MOVED], joint_angles[MOVED], joint_speeds[MOVED], last_action[MOVED];
} observed_terms;

static int are_task_readings_sound(const policy_sensors *sensors, const float goal[3]) {
    (void)goal;
    return is_imu_sound(sensors);
}

/* However it lies, it goes on trying. */
static int has_fallen(const policy_sensors *sensors) {
    (void)sensors;
    return 0;
}

static void start_task(policy_controller *controller) { controller->steps_nearly_up = 0; }

static void take_goal(policy_controller *controller, const policy_sensors *sensors, const float goal[3]) {
    (void)controller;
    (void)sensors;
    (void)goal;
}

static void observe_task(const policy_controller *controller, const policy_sensors *sensors, const float goal[3],
                         observed_terms *terms) {
    (void)goal;
    copy(terms->turning, sensors->turning, 3);
    copy(terms->up, sensors->up, 3);
    for (int i = 0; i < MOVED; i++) terms->targets[i] = controller->target[i] - joints[i].pose;
}

static int is_nearly_up(const policy_controller *controller, const policy_sensors *sensors) {
    for (int i = 0; i < MOVED; i++) {
        const float from_pose[2] = {controller->target[i] - joints[i].pose, angle_of(sensors, i) - joints[i].pose};
        if (!are_within(from_pose, 2, nearly_in_pose[i])) return 0;
    }
    return sensors->up[2] > NEARLY_LEVEL_UP;
}

/* Move the targets towards the pose plus the action. A robot that is nearly up ignores the action. */
static void drive(policy_controller *controller, const policy_sensors *sensors, const float goal[3]) {
    (void)goal;
    const int ignores_action = is_nearly_up(controller, sensors);
    if (!ignores_action) {
        controller->steps_nearly_up = 0;
    } else if (controller->steps_nearly_up < HANDOVER_STEPS) {
        controller->steps_nearly_up++;
    }

    for (int i = 0; i < MOVED; i++) {
        const float action = ignores_action ? 0.0f : controller->action[i];
        const float wanted = joints[i].pose + joints[i].action_scale * action;
        controller->target[i] += clip(FOLLOWING * (wanted - controller->target[i]), -largest_move[i], largest_move[i]);
    }
}

int policy_is_standing(const policy_controller *controller) {
    return controller->status == POLICY_RUNNING && controller->steps_nearly_up == HANDOVER_STEPS;
}
