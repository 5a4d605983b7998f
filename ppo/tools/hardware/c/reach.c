/* What only an arm needs. Places are in the frame of the robot's file. */

#define GOES_LIMP 0 /* After a cut-out the motors hold their last targets, or the arm would drop. */
#define EASES_MOVED_JOINTS 1
#define REACH $reach /* The farthest that the hand gets from the shoulder. */
#define LEAD $lead /* The most seconds of motion by which a target may get ahead of its joint. */
#define GAP_SCALE $gap_scale /* The share of the reach within which `gap` shrinks with the distance. */
#define FARTHEST_TARGET $farthest_target /* From the shoulder, in reaches. */

typedef struct {
    int joint, slides;
    float place[3], axis[3];
} arm_joint;

/* The joints from the shoulder to the hand, and the hand, as they lie in the pose. */
static const arm_joint chain[MOVED] = {
$chain_rows
};
static const float hand_in_pose[3] = $hand;

typedef struct {
    float place[3], pose[MOVED];
} atlas_entry;

/* Places that the hand can reach, each with a pose that brings it near there. */
#define ATLAS_ENTRIES $atlas_entries
static const atlas_entry atlas[ATLAS_ENTRIES] = {
$atlas_rows
};

typedef struct {
    float target[3], hand[3], gap[3], leverage[MOVED], way[MOVED], lag[MOVED];
    float joint_angles[MOVED], joint_speeds[MOVED], last_action[MOVED];
} observed_terms;

/* The square root, by Newton's method from above, which goes on until it gains no more. */
static float root(float x) {
    float guess = x + 1.0f;
    for (int i = 0; i < 64; i++) {
        const float better = 0.5f * (guess + x / guess);
        if (better >= guess) break;
        guess = better;
    }
    return guess;
}

static void cross(const float a[3], const float b[3], float product[3]) {
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

/* Turn a vector about a unit axis, by the angle that has this sine and cosine: Rodrigues' formula. */
static void rotate(float vector[3], const float axis[3], float sin_angle, float cos_angle) {
    float across[3];
    const float along = dot(axis, vector) * (1.0f - cos_angle);
    cross(axis, vector, across);
    for (int k = 0; k < 3; k++) vector[k] = vector[k] * cos_angle + across[k] * sin_angle + axis[k] * along;
}

/* The hand's place, and its velocity for a unit speed of each joint of the chain. The joints are moved one at a time
 * from the wrist inwards, so that each is still where the pose has it when its turn comes. */
static void locate_hand(const float *from_pose, float hand[3], float motions[MOVED][3]) {
    copy(hand, hand_in_pose, 3);
    for (int i = MOVED - 1; i >= 0; i--) {
        const arm_joint *joint = &chain[i];
        const float angle = from_pose[joint->joint];
        if (joint->slides) {
            for (int k = 0; k < 3; k++) hand[k] += angle * joint->axis[k];
            copy(motions[i], joint->axis, 3);
            continue;
        }

        const float sin_angle = sine(angle / TURN);
        const float cos_angle = cosine(angle / TURN);
        float lever[3];
        for (int k = 0; k < 3; k++) lever[k] = hand[k] - joint->place[k];
        rotate(lever, joint->axis, sin_angle, cos_angle);
        for (int k = 0; k < 3; k++) hand[k] = joint->place[k] + lever[k];
        for (int outer = i + 1; outer < MOVED; outer++) rotate(motions[outer], joint->axis, sin_angle, cos_angle);
        cross(joint->axis, lever, motions[i]);
    }
}

/* The pose of the atlas's place that is nearest to a target. */
static const float *pose_for(const float target[3]) {
    int nearest = 0;
    float least = 0.0f;
    for (int i = 0; i < ATLAS_ENTRIES; i++) {
        float between[3];
        for (int k = 0; k < 3; k++) between[k] = atlas[i].place[k] - target[k];
        const float squared = dot(between, between);
        if (i == 0 || squared < least) {
            nearest = i;
            least = squared;
        }
    }
    return atlas[nearest].pose;
}

static int are_task_readings_sound(const policy_sensors *sensors, const float target[3]) {
    float from_shoulder[3];
    (void)sensors;
    for (int k = 0; k < 3; k++) from_shoulder[k] = target[k] - chain[0].place[k];
    return are_within(from_shoulder, 3, FARTHEST_TARGET * REACH);
}

static int has_fallen(const policy_sensors *sensors) {
    (void)sensors;
    return 0;
}

static void take_goal(policy_controller *controller, const float target[3]) { copy(controller->goal, target, 3); }

static void observe_task(const policy_controller *controller, const policy_sensors *sensors, const float target[3],
                         observed_terms *terms) {
    float motions[MOVED][3];
    copy(terms->target, target, 3);
    locate_hand(terms->joint_angles, terms->hand, motions);

    for (int k = 0; k < 3; k++) terms->gap[k] = target[k] - terms->hand[k];
    const float distance = root(dot(terms->gap, terms->gap));
    for (int k = 0; k < 3; k++) terms->gap[k] /= distance + GAP_SCALE * REACH;

    const float *pose = pose_for(target);
    const float remoteness = distance / (distance + GAP_SCALE * REACH);
    for (int i = 0; i < MOVED; i++) {
        terms->way[i] = (pose[i] - sensors->angle[i]) * remoteness;
        terms->leverage[chain[i].joint] = dot(motions[i], terms->gap) / REACH;
        terms->lag[i] = controller->target[i] - sensors->angle[i];
    }
}

/* Move each target at the action's speed, but not far ahead of its joint. */
static void drive(policy_controller *controller, const policy_sensors *sensors, const float target[3]) {
    (void)target;
    for (int i = 0; i < MOVED; i++) {
        const float lead = LEAD * joints[i].action_scale;
        const float step = POLICY_CONTROLLER_DT * joints[i].action_scale * controller->action[i];
        controller->target[i] = clip(controller->target[i] + step, sensors->angle[i] - lead, sensors->angle[i] + lead);
    }
}
