/* Written by ppo export. It calls no library and allocates nothing. */
#include "$header"

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Build this without -ffast-math, which lets the compiler drop the checks for NaN."
#endif

#define MOVED POLICY_ACTION_SIZE
#define HOLD $hold /* The network is called in every HOLDth step. */
#define LARGEST_SPEED $largest_speed
#define LARGEST_FLOAT 3.4e38f
#define LONGEST_EASING 60.0f

typedef struct {
    const char *name;
    float pose, action_scale;
    float low, high;                       /* Its limits. No target that is sent out is past them. */
    float lowest_target, highest_target;   /* What training kept its target within. */
    float lowest_reading, highest_reading; /* An angle outside these comes from a broken sensor. */
    float stiffness, damping, torque;
    int is_wheel; /* Its target is a speed. */
} joint_facts;

static const joint_facts joints[POLICY_JOINTS] = {
$joint_rows
};

static float clip(float x, float low, float high) {
    if (x < low) return low;
    return x > high ? high : x;
}

/* Whether no value is further from 0 than `largest`. A NaN fails every comparison, so it is not within. */
static int are_within(const float *values, int count, float largest) {
    for (int i = 0; i < count; i++) {
        if (!(values[i] >= -largest && values[i] <= largest)) return 0;
    }
    return 1;
}

static void copy(float *to, const float *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i];
}

static float dot(const float a[3], const float b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/* A joint's angle. One that is not read is taken to be in the pose. */
static float angle_of(const policy_sensors *sensors, int joint) {
    return POLICY_READS_ANGLES && !joints[joint].is_wheel ? sensors->angle[joint] : joints[joint].pose;
}

$task_part
static void observe(const policy_controller *controller, const policy_sensors *sensors, const float goal[3],
                    float *observation) {
    observed_terms terms;
    for (int i = 0; i < MOVED; i++) {
        terms.joint_angles[i] = angle_of(sensors, i) - joints[i].pose;
        terms.joint_speeds[i] = POLICY_READS_SPEEDS ? sensors->speed[i] : 0.0f;
        terms.last_action[i] = controller->action[i];
    }
    observe_task(controller, sensors, goal, &terms);

$observation_lines
}

static int are_joint_readings_sound(const policy_sensors *sensors) {
    for (int i = 0; POLICY_READS_ANGLES && i < POLICY_JOINTS; i++) {
        const float angle = angle_of(sensors, i);
        if (!(angle >= joints[i].lowest_reading && angle <= joints[i].highest_reading)) return 0;
    }
    return !POLICY_READS_SPEEDS || are_within(sensors->speed, POLICY_JOINTS, LARGEST_SPEED);
}

/* Move the targets one step along a curve from the first angles to the pose, which starts and ends at rest. */
static void ease(policy_controller *controller) {
    controller->eased_steps++;
    const float time = (float)controller->eased_steps / (float)controller->ease_steps;
    const float share = time * time * (3.0f - 2.0f * time);
    for (int i = 0; i < POLICY_JOINTS; i++) {
        const float first = controller->first_angle[i];
        const int waits = i < MOVED && !EASES_MOVED_JOINTS;
        controller->target[i] = waits ? first : first + share * (joints[i].pose - first);
    }
}

/* Call the network if it is due, and move the targets by its action. */
static policy_status run(policy_controller *controller, const policy_sensors *sensors, const float goal[3]) {
    take_goal(controller, sensors, goal);
    if (controller->steps_held == 0) {
        float observation[POLICY_OBSERVATION_SIZE];
        float action[MOVED];
        observe(controller, sensors, controller->goal, observation);
        policy_act(observation, action$memory_argument);
        if (!are_within(action, MOVED, LARGEST_FLOAT)) return POLICY_BAD_ACTION;
        for (int i = 0; i < MOVED; i++) controller->action[i] = clip(action[i], -1.0f, 1.0f);
    }
    controller->steps_held = (controller->steps_held + 1) % HOLD;

    drive(controller, sensors, controller->goal);
    for (int i = 0; i < POLICY_JOINTS; i++) {
        const float wanted = i < MOVED ? controller->target[i] : joints[i].pose;
        controller->target[i] = clip(wanted, joints[i].lowest_target, joints[i].highest_target);
    }
    return POLICY_RUNNING;
}

/* One step of a controller that has not cut out. */
static policy_status advance(policy_controller *controller, const policy_sensors *sensors, const float goal[3]) {
    if (!are_joint_readings_sound(sensors) || !are_task_readings_sound(sensors, goal)) return POLICY_BAD_READING;
    if (!controller->has_angles) {
        for (int i = 0; i < POLICY_JOINTS; i++) {
            controller->first_angle[i] = clip(angle_of(sensors, i), joints[i].low, joints[i].high);
            controller->target[i] = controller->first_angle[i];
        }
        controller->has_angles = 1;
    }

    if (has_fallen(sensors)) return POLICY_FELL;
    if (controller->eased_steps < controller->ease_steps) {
        ease(controller);
        return POLICY_EASING;
    }
    return run(controller, sensors, goal);
}

static int is_cut_out(policy_status status) { return status != POLICY_EASING && status != POLICY_RUNNING; }

int policy_joint(const char *name) {
    for (int joint = 0; joint < POLICY_JOINTS; joint++) {
        const char *known = joints[joint].name;
        int i = 0;
        while (name[i] != '\0' && name[i] == known[i]) i++;
        if (name[i] == known[i]) return joint;
    }
    return -1;
}

const char *policy_joint_name(int joint) { return joint >= 0 && joint < POLICY_JOINTS ? joints[joint].name : 0; }

void policy_controller_start(policy_controller *controller, float ease_seconds) {
    /* Put this way round, a NaN gives the slowest start. */
    const float seconds = ease_seconds < LONGEST_EASING ? clip(ease_seconds, 0.0f, LONGEST_EASING) : LONGEST_EASING;
    controller->status = POLICY_EASING;
    controller->has_angles = 0;
    controller->ease_steps = (long)(seconds / POLICY_CONTROLLER_DT + 0.5f);
    controller->eased_steps = 0;
    controller->steps_held = 0;
    start_task(controller);
    for (int k = 0; k < 3; k++) controller->goal[k] = 0.0f;
    for (int i = 0; i < POLICY_JOINTS; i++) controller->target[i] = joints[i].pose;
    for (int i = 0; i < MOVED; i++) controller->action[i] = 0.0f;
$memory_reset}

policy_status policy_controller_step(policy_controller *controller, const policy_sensors *sensors,
                                     const float goal[3], policy_motors *motors) {
    if (!is_cut_out(controller->status)) controller->status = advance(controller, sensors, goal);

    /* With no sound reading yet, the targets may be far from the joints, so nothing is to pull towards them. */
    const int is_limp = is_cut_out(controller->status) && (GOES_LIMP || !controller->has_angles);
    for (int i = 0; i < POLICY_JOINTS; i++) {
        motors->target[i] = clip(controller->target[i], joints[i].low, joints[i].high);
        motors->stiffness[i] = is_limp ? 0.0f : joints[i].stiffness;
        motors->damping[i] = joints[i].damping;
        motors->torque[i] = joints[i].torque;
#if POLICY_HAS_WHEELS
        motors->speed[i] = joints[i].is_wheel && !is_limp ? motors->target[i] : 0.0f;
        if (joints[i].is_wheel) motors->target[i] = 0.0f;
#endif
    }
    return controller->status;
}
