/* What only a walker needs. */

#define GOES_LIMP 1 /* After a cut-out only the damping is left, so the robot sinks and does not kick. */
#define EASES_MOVED_JOINTS 1
#define FREQUENCY $frequency /* Strides a second. */
#define FOLLOWING $following /* The share of the way to what is wanted that a target goes in one step. */
#define COMMAND_FOLLOWING $command_following /* The same for the command. */
#define FOLLOWING_AT_REST $following_at_rest /* The same while the command is to stand. */
#define STILL $still /* A command with no part above this means to stand. */
#define FALLEN_UP $fallen_up /* The cosine of the tilt at which the robot has fallen. */
#define LARGEST_COMMAND $largest_command
#define PLUMB $plumb /* How far the guide moves the feet downhill as the base tilts. */
#define LEAN_FOLLOWING $lean_following /* The share of a new tilt that it takes in a step. */
#define STEERING $steering /* The rad/s that are added to the command for each radian off its heading, */
#define MOST_STRAYING $most_straying /* up to so many radians. */
#define BALANCES $balances /* Whether it balances on two wheels. */

/* The largest command that the policy trained on. A larger one is clipped to it. */
static const float top_command[3] = $top_command;

/* The guide is a plain stride that the actions are added to. This is how far it moves a target from the pose. */
typedef struct {
    float phase;     /* The clock's reading at which the joint's own cycle begins. */
    float shift;     /* All through a stride. */
    float lift;      /* With the foot at its highest. */
    float bear;      /* While the foot bears its share of the weight. In a swing it is the opposite. */
    float stride[3]; /* With the foot at its farthest ahead, for each part of a command of 1. */
} guided_joint;

static const guided_joint guide[MOVED] = {
$guide_rows
};

typedef struct {
    float turning[3], up[3], command[3], clock[2], balance[4], lag[MOVED];
    float joint_angles[MOVED], joint_speeds[MOVED], last_action[MOVED];
#if POLICY_SCAN_POINTS
    float scan[POLICY_SCAN_POINTS];
#endif
} observed_terms;

static int are_task_readings_sound(const policy_sensors *sensors, const float command[3]) {
#if POLICY_SCAN_POINTS
    if (!is_scan_sound(sensors)) return 0;
#endif
    return is_imu_sound(sensors) && are_within(command, 3, LARGEST_COMMAND);
}

static int has_fallen(const policy_sensors *sensors) { return sensors->up[2] < FALLEN_UP; }

#if BALANCES
/* The m/s at which these speeds of the joints would take the robot forwards. */
static float rolling_speed(const float *speeds) {
    float along = 0.0f;
    float squared = 0.0f;
    for (int i = 0; i < MOVED; i++) {
        along += speeds[i] * guide[i].stride[0];
        squared += guide[i].stride[0] * guide[i].stride[0];
    }
    return along / squared;
}
#endif

static void start_task(policy_controller *controller) {
    controller->cycle = 0.0f;
    controller->straying = 0.0f;
    for (int k = 0; k < 2; k++) controller->slow_up[k] = 0.0f;
#if BALANCES
    controller->trim = FIRST_TRIM;
    controller->rolling = 0.0f;
#endif
}

/* Clip the command, steer it back to its heading, and filter it. Bring the guide up to date. */
static void take_goal(policy_controller *controller, const policy_sensors *sensors, const float asked[3]) {
    float command[3];
    for (int k = 0; k < 3; k++) command[k] = clip(asked[k], -top_command[k], top_command[k]);

    const float most = are_within(command, 3, STILL) ? 0.0f : MOST_STRAYING;
    const float missed = POLICY_CONTROLLER_DT * (command[2] - dot(sensors->turning, sensors->up));
    controller->straying = clip(controller->straying + missed, -most, most);
    command[2] = clip(command[2] + STEERING * controller->straying, -top_command[2], top_command[2]);

    for (int k = 0; k < 3; k++) {
        controller->goal[k] = (1.0f - COMMAND_FOLLOWING) * controller->goal[k] + COMMAND_FOLLOWING * command[k];
    }

    for (int k = 0; k < 2; k++) controller->slow_up[k] += LEAN_FOLLOWING * (sensors->up[k] - controller->slow_up[k]);
#if BALANCES
    keep_balance(controller, sensors, rolling_speed(controller->target), rolling_speed(sensors->speed));
#endif
}

/* As in training, the first step goes from the pose, even if there was no time to ease into it. */
static float last_target(const policy_controller *controller, int joint) {
    return controller->status == POLICY_RUNNING ? controller->target[joint] : joints[joint].pose;
}

static void observe_task(const policy_controller *controller, const policy_sensors *sensors, const float command[3],
                         observed_terms *terms) {
    copy(terms->turning, sensors->turning, 3);
    copy(terms->up, sensors->up, 3);
    copy(terms->command, command, 3);

    const int is_to_stand = are_within(terms->command, 3, STILL);
    terms->clock[0] = is_to_stand ? 0.0f : sine(controller->cycle);
    terms->clock[1] = is_to_stand ? 0.0f : cosine(controller->cycle);
    for (int i = 0; i < MOVED; i++) terms->lag[i] = last_target(controller, i) - angle_of(sensors, i);
#if BALANCES
    terms->balance[0] = controller->trim;
    terms->balance[1] = controller->balancing;
    terms->balance[2] = controller->rolling;
    terms->balance[3] = controller->lag;
#endif
#if POLICY_SCAN_POINTS
    observe_scan(sensors, terms->scan);
#endif
}

/* What is left of a number of turns, which is not negative, without the whole ones. */
static float fraction(float turns) { return turns - (float)(long)turns; }

/* How far the guide moves a joint's target from the pose. Its foot swings in the first half of its own cycle. */
static float guides_offset(const guided_joint *joint, const float command[3], float cycle) {
    const float own_cycle = fraction(cycle - joint->phase + 1.0f);
    const float wave = sine(own_cycle);
    const float raised = clip(wave, 0.0f, 1.0f);
    const float bearing = clip(-2.0f * wave, -1.0f, 1.0f);
    /* From -1 to 1. A foot swings ahead smoothly, and goes back at the steady speed of the ground. */
    const float ahead = own_cycle < 0.5f ? -cosine(own_cycle) : 3.0f - 4.0f * own_cycle;
    return joint->shift + joint->lift * raised + joint->bear * bearing + dot(command, joint->stride) * ahead;
}

/* Move the targets part of the way to the pose, plus the guide, plus the action, and let the clock go on. */
static void drive(policy_controller *controller, const policy_sensors *sensors, const float command[3]) {
    const int is_to_stand = are_within(command, 3, STILL);
    const float following = is_to_stand ? FOLLOWING_AT_REST : FOLLOWING;
    const float downhill[3] = {-PLUMB * controller->slow_up[0], -PLUMB * controller->slow_up[1], 0.0f};
    float rolling[3];
    for (int k = 0; k < 3; k++) rolling[k] = is_to_stand ? 0.0f : command[k];
#if BALANCES
    rolling[0] = controller->rolling + POLICY_CONTROLLER_DT * controller->balancing / FOLLOWING;
#endif
    (void)sensors;

    for (int i = 0; i < MOVED; i++) {
        float wanted = joints[i].pose + joints[i].action_scale * controller->action[i];
        if (POLICY_HAS_WHEELS) {
            wanted += dot(rolling, guide[i].stride);
        } else {
            wanted += dot(downhill, guide[i].stride);
            if (!is_to_stand) wanted += guides_offset(&guide[i], command, controller->cycle);
        }
        const float last = last_target(controller, i);
        controller->target[i] = last + following * (wanted - last);
    }
    controller->cycle = fraction(controller->cycle + POLICY_CONTROLLER_DT * FREQUENCY);
}
