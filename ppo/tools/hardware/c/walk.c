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
    float turning[3], up[3], command[3], clock[2];
    float joint_angles[MOVED], joint_speeds[MOVED], last_action[MOVED];
} observed_terms;

static int are_task_readings_sound(const policy_sensors *sensors, const float command[3]) {
    return is_imu_sound(sensors) && are_within(command, 3, LARGEST_COMMAND);
}

static int has_fallen(const policy_sensors *sensors) { return sensors->up[2] < FALLEN_UP; }

/* Clip the command, and take it through its filter. */
static void take_goal(policy_controller *controller, const float command[3]) {
    for (int k = 0; k < 3; k++) {
        const float clipped = clip(command[k], -top_command[k], top_command[k]);
        controller->goal[k] = (1.0f - COMMAND_FOLLOWING) * controller->goal[k] + COMMAND_FOLLOWING * clipped;
    }
}

static void observe_task(const policy_controller *controller, const policy_sensors *sensors, const float command[3],
                         observed_terms *terms) {
    copy(terms->turning, sensors->turning, 3);
    copy(terms->up, sensors->up, 3);
    copy(terms->command, command, 3);

    const int is_to_stand = are_within(terms->command, 3, STILL);
    terms->clock[0] = is_to_stand ? 0.0f : sine(controller->cycle);
    terms->clock[1] = is_to_stand ? 0.0f : cosine(controller->cycle);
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
    (void)sensors;
    const int is_to_stand = are_within(command, 3, STILL);
    const float following = is_to_stand ? FOLLOWING_AT_REST : FOLLOWING;

    for (int i = 0; i < MOVED; i++) {
        float wanted = joints[i].pose + joints[i].action_scale * controller->action[i];
        if (!is_to_stand) wanted += guides_offset(&guide[i], command, controller->cycle);
        /* As in training, the first step goes from the pose, even if there was no time to ease into it. */
        const float last = controller->status == POLICY_RUNNING ? controller->target[i] : joints[i].pose;
        controller->target[i] = last + following * (wanted - last);
    }
    controller->cycle = fraction(controller->cycle + POLICY_CONTROLLER_DT * FREQUENCY);
}
