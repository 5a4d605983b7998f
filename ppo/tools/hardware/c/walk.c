/* What only a walker needs. */

#define GOES_LIMP 1 /* After a cut-out only the damping is left, so the robot sinks and does not kick. */
#define FREQUENCY $frequency /* Strides a second. */
#define STILL $still /* A command with no part above this means to stand. */
#define FALLEN_UP $fallen_up /* The cosine of the tilt at which the robot has fallen. */
#define SHORTEST_UP $shortest_up
#define LONGEST_UP $longest_up
#define LARGEST_TURNING $largest_turning
#define LARGEST_COMMAND $largest_command

/* The largest command that the policy trained on. A larger one is clipped to it. */
static const float top_command[3] = $top_command;

typedef struct {
    float turning[3], up[3], command[3], clock[2];
    float joint_angles[MOVED], joint_speeds[MOVED], last_action[MOVED];
} observed_terms;

static int are_task_readings_sound(const policy_sensors *sensors, const float command[3]) {
    const float squared_up = dot(sensors->up, sensors->up);
    const int is_up_sound = squared_up >= SHORTEST_UP * SHORTEST_UP && squared_up <= LONGEST_UP * LONGEST_UP;
    return is_up_sound && are_within(sensors->turning, 3, LARGEST_TURNING) && are_within(command, 3, LARGEST_COMMAND);
}

static int has_fallen(const policy_sensors *sensors) { return sensors->up[2] < FALLEN_UP; }

static void observe_task(const policy_controller *controller, const policy_sensors *sensors, const float command[3],
                         observed_terms *terms) {
    copy(terms->turning, sensors->turning, 3);
    copy(terms->up, sensors->up, 3);
    for (int i = 0; i < 3; i++) terms->command[i] = clip(command[i], -top_command[i], top_command[i]);

    const int is_to_stand = are_within(terms->command, 3, STILL);
    terms->clock[0] = is_to_stand ? 0.0f : sine(controller->cycle);
    terms->clock[1] = is_to_stand ? 0.0f : cosine(controller->cycle);
}

/* Move the targets from the pose by the action, and let the clock go on. */
static void drive(policy_controller *controller, const policy_sensors *sensors) {
    (void)sensors;
    for (int i = 0; i < MOVED; i++) {
        controller->target[i] = joints[i].pose + joints[i].action_scale * controller->action[i];
    }
    controller->cycle += POLICY_CONTROLLER_DT * FREQUENCY;
    if (controller->cycle >= 1.0f) controller->cycle -= 1.0f;
}
