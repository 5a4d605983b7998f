/* What any arm needs. Places are in the frame of the robot's file. */

#define GOES_LIMP 0 /* After a cut-out the motors hold their last targets, or the arm would drop. */
#define EASES_MOVED_JOINTS 1
#define REACH $reach /* The farthest that the hand gets from the shoulder. */
#define LEAD $lead /* The most seconds of motion by which a target may get ahead of its joint. */
#define FARTHEST_TARGET $farthest_target /* From the shoulder, in reaches. */
#define CHAIN $chain_length

typedef struct {
    int joint, slides;
    float place[3], axis[3];
} arm_joint;

/* The joints from the shoulder to the hand, and the hand, as they lie in the pose. */
static const arm_joint chain[CHAIN] = {
$chain_rows
};
static const float hand_in_pose[3] = $hand;
static const float pointing_in_pose[3] = $pointing;
static const float closing_in_pose[3] = $closing;

typedef struct {
    float place[3];
    float pointing[3], closing[3];            /* The way that a gripper's fingers point, and close. */
    float motions[CHAIN][3], spins[CHAIN][3]; /* The hand's velocity and spin for a unit speed of each joint. */
} hand_state;

/* Places that the hand can reach, each with a pose that brings it near there. */
#define ATLAS_ENTRIES $atlas_entries
static const float atlas_places[ATLAS_ENTRIES][3] = {
$atlas_places
};
static const float atlas_poses[ATLAS_ENTRIES][CHAIN] = {
$atlas_poses
};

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

/* The joints are moved one at a time from the wrist inwards, so that each is still where the pose has it when its
 * turn comes. */
static void locate_hand(const policy_sensors *sensors, hand_state *hand) {
    copy(hand->place, hand_in_pose, 3);
    copy(hand->pointing, pointing_in_pose, 3);
    copy(hand->closing, closing_in_pose, 3);
    for (int i = CHAIN - 1; i >= 0; i--) {
        const arm_joint *joint = &chain[i];
        const float angle = sensors->angle[joint->joint] - joints[joint->joint].pose;
        for (int k = 0; k < 3; k++) hand->spins[i][k] = joint->slides ? 0.0f : joint->axis[k];
        if (joint->slides) {
            for (int k = 0; k < 3; k++) hand->place[k] += angle * joint->axis[k];
            copy(hand->motions[i], joint->axis, 3);
            continue;
        }

        const float sin_angle = sine(angle / TURN);
        const float cos_angle = cosine(angle / TURN);
        float lever[3];
        for (int k = 0; k < 3; k++) lever[k] = hand->place[k] - joint->place[k];
        rotate(lever, joint->axis, sin_angle, cos_angle);
        for (int k = 0; k < 3; k++) hand->place[k] = joint->place[k] + lever[k];
        rotate(hand->pointing, joint->axis, sin_angle, cos_angle);
        rotate(hand->closing, joint->axis, sin_angle, cos_angle);
        for (int outer = i + 1; outer < CHAIN; outer++) {
            rotate(hand->motions[outer], joint->axis, sin_angle, cos_angle);
            rotate(hand->spins[outer], joint->axis, sin_angle, cos_angle);
        }
        cross(joint->axis, lever, hand->motions[i]);
    }
}

/* The number of the atlas's place that is nearest to a point. */
static int nearest_in_atlas(const float point[3]) {
    int nearest = 0;
    float least = 0.0f;
    for (int i = 0; i < ATLAS_ENTRIES; i++) {
        float between[3];
        for (int k = 0; k < 3; k++) between[k] = atlas_places[i][k] - point[k];
        const float squared = dot(between, between);
        if (i == 0 || squared < least) {
            nearest = i;
            least = squared;
        }
    }
    return nearest;
}

static int is_near_shoulder(const float place[3]) {
    float from_shoulder[3];
    for (int k = 0; k < 3; k++) from_shoulder[k] = place[k] - chain[0].place[k];
    return are_within(from_shoulder, 3, FARTHEST_TARGET * REACH);
}

static int has_fallen(const policy_sensors *sensors) {
    (void)sensors;
    return 0;
}

/* Move a target at a share of its top speed, but not far ahead of its joint. */
static void move_target(policy_controller *controller, const policy_sensors *sensors, int i, float share) {
    const float lead = LEAD * joints[i].action_scale;
    const float step = POLICY_CONTROLLER_DT * joints[i].action_scale * share;
    controller->target[i] = clip(controller->target[i] + step, sensors->angle[i] - lead, sensors->angle[i] + lead);
}
