/* What only an arm that lifts needs: the guide, a plain way to pick the object up, which the actions are added to. */

#define GAIN $gain /* The share of what is left of the way that the arm goes in a second. */
#define FASTEST $fastest /* The most of its top speed at which a joint is guided. */
#define SAY $say /* The share of it that an action of 1 adds. */
#define NEAR_WAY $near_way /* Nearer to the atlas's pose than so many reaches, the hand goes in a straight line. */
#define FAR_WAY $far_way /* Farther, the arm heads for that pose. */
#define LINED_UP $lined_up /* Within so many widths of the line above the object, the hand goes down. */
#define OFF_LINE $off_line /* Beyond so many, it keeps clear. */
#define ASKEW $askew /* The widths that a twist of 1 counts for. */
#define ARCH $arch /* The hand also keeps up by this share of its distance from the object, */
#define HIGHEST_ARCH $highest_arch /* to at most so many reaches. */
#define CLOSE_WITHIN $close_within /* The fingers close within so many widths. */
#define LOST_BEYOND $lost_beyond /* The object is lost beyond so many widths, */
#define TRAIL $trail /* and so many reaches more at top speed. */
#define PRESSING $pressing /* A finger presses once its target is this share of its squeeze past the object's side. */
#define PRESSING_STEPS $pressing_steps /* After pressing for so long, the arm carries. */
#define RELUCTANCE $reluctance /* How much a joint's own motion counts, beside an error of the reach. */
#define TURN_WEIGHT $turn_weight /* How much an error in the way that the gripper is turned counts. */
#define WIDTH $width /* The object's, across the fingers. */
#define REST $rest /* The height of its middle on the table. */
#define CLEARANCE $clearance /* The hand passes over it when it is this much higher. */
#define SHORTEST_TURN $shortest_turn
#define LONGEST_TURN $longest_turn
#define FINGERS $finger_count

static const int fits[3] = $fits; /* Whether the object may be taken across each of its own axes. */
static const float levers[CHAIN] = $levers;
static const float atlas_pointing[ATLAS_ENTRIES][3] = {
$atlas_pointing
};

typedef struct {
    int joint;
    float inwards;               /* 1 if it closes as its angle rises, and otherwise -1. */
    float open, touching, empty; /* Its angles: open, on the object, and having missed it. */
    float squeeze;               /* How far past the object its target goes. */
} finger;

static const finger fingers[FINGERS] = {
$finger_rows
};

typedef struct {
    float to_object[3], to_target[3], twist[1], grip[2], guided[MOVED], lag[MOVED];
    float joint_angles[MOVED], joint_speeds[MOVED], last_action[MOVED];
} observed_terms;

static float magnitude(float x) { return x < 0.0f ? -x : x; }
static float larger(float a, float b) { return a > b ? a : b; }
static float length_of(float x, float y) { return root(x * x + y * y); }
static float ramp(float x, float low, float high) { return clip((x - low) / (high - low), 0.0f, 1.0f); }
static int carries(const policy_controller *controller) { return controller->grip > PRESSING_STEPS; }

static float squared_turn(const policy_sensors *sensors) {
    const float *q = sensors->object_turn;
    return q[0] * q[0] + dot(q + 1, q + 1);
}

static int are_task_readings_sound(const policy_sensors *sensors, const float target[3]) {
    const float squared = squared_turn(sensors);
    const int is_turn_sound = squared >= SHORTEST_TURN * SHORTEST_TURN && squared <= LONGEST_TURN * LONGEST_TURN;
    return is_turn_sound && is_near_shoulder(target) && is_near_shoulder(sensors->object_place);
}

static void start_task(policy_controller *controller) {
    controller->grip = 0;
    for (int i = 0; i < MOVED; i++) controller->guided[i] = 0.0f;
}

/* The sine of the turn about z that brings the fingers' line to the nearest of the object's axes that fits. */
static float twist_of(const policy_sensors *sensors, const hand_state *hand) {
    const float *q = sensors->object_turn;
    const float s = 2.0f / squared_turn(sensors);
    const float xs[3] = {1.0f - s * (q[2] * q[2] + q[3] * q[3]), s * (q[1] * q[2] - q[0] * q[3]),
                         s * (q[1] * q[3] + q[0] * q[2])};
    const float ys[3] = {s * (q[1] * q[2] + q[0] * q[3]), 1.0f - s * (q[1] * q[1] + q[3] * q[3]),
                         s * (q[2] * q[3] - q[0] * q[1])};
    float best = -1.0f;
    float twist = 0.0f;
    for (int k = 0; k < 3; k++) {
        const float along = hand->closing[0] * xs[k] + hand->closing[1] * ys[k];
        const float across = hand->closing[0] * ys[k] - hand->closing[1] * xs[k];
        const float merit = magnitude(along) + length_of(xs[k], ys[k]); /* An upright axis is no use. */
        if (fits[k] && merit > best) {
            best = merit;
            twist = (along < 0.0f ? -across : across) / larger(length_of(along, across), 1e-6f);
        }
    }
    return twist;
}

/* Open the fingers if the object is lost, close them once the hand is there, and count the steps of pressing. */
static void update_grip(policy_controller *controller, const policy_sensors *sensors) {
    int is_pressing = 1;
    float closed = 0.0f;
    for (int i = 0; i < FINGERS; i++) {
        const finger *one = &fingers[i];
        is_pressing &= (controller->target[one->joint] - one->touching) * one->inwards > PRESSING * one->squeeze;
        closed += (sensors->angle[one->joint] - one->open) / (one->empty - one->open) / (float)FINGERS;
    }
    float haste = 0.0f;
    for (int i = 0; i < CHAIN; i++) haste = larger(haste, magnitude(controller->guided[chain[i].joint]));

    const float distance = root(dot(controller->gap, controller->gap));
    if (closed > 1.0f || distance > LOST_BEYOND * WIDTH + TRAIL * haste * REACH) {
        controller->grip = 0;
    } else if (controller->grip == 0) {
        controller->grip = length_of(distance / WIDTH, ASKEW * controller->twist) < CLOSE_WITHIN;
    } else if (is_pressing && !carries(controller)) {
        controller->grip++;
    }
}

/* Where the hand is to go for now. */
static void find_aim(const policy_controller *controller, float aim[3]) {
    if (carries(controller)) {
        copy(aim, controller->goal, 3);
        return;
    }
    for (int k = 0; k < 3; k++) aim[k] = controller->hand[k] + controller->gap[k];
    if (controller->grip == 0) {
        const float distance = length_of(controller->gap[0], controller->gap[1]);
        const float off = length_of(distance / WIDTH, ASKEW * controller->twist);
        aim[2] += CLEARANCE * ramp(off, LINED_UP, OFF_LINE) + clip(ARCH * distance, 0.0f, HIGHEST_ARCH * REACH);
    }
}

/* The joints' motion that comes nearest to the hand's move and turn, by damped least squares. */
static void find_joint_moves(const hand_state *hand, const float move[3], const float turn[3], float moves[CHAIN]) {
    const float for_place = 1.0f / (REACH * REACH);
    const float for_turn = TURN_WEIGHT * TURN_WEIGHT;
    float normal[CHAIN][CHAIN];
    for (int i = 0; i < CHAIN; i++) {
        moves[i] = for_place * dot(hand->motions[i], move) + for_turn * dot(hand->spins[i], turn);
        for (int j = 0; j < CHAIN; j++) {
            normal[i][j] = for_place * dot(hand->motions[i], hand->motions[j]);
            normal[i][j] += for_turn * dot(hand->spins[i], hand->spins[j]);
        }
        normal[i][i] += RELUCTANCE * RELUCTANCE;
    }

    /* Gauss-Jordan elimination. The matrix is positive definite, so no rows need changing places. */
    for (int pivot = 0; pivot < CHAIN; pivot++) {
        for (int i = 0; i < CHAIN; i++) {
            const float factor = i == pivot ? 0.0f : normal[i][pivot] / normal[pivot][pivot];
            for (int j = 0; j < CHAIN; j++) normal[i][j] -= factor * normal[pivot][j];
            moves[i] -= factor * moves[pivot];
        }
    }
    for (int i = 0; i < CHAIN; i++) moves[i] /= normal[i][i];
}

/* Work out the speed of each joint of the chain, as a share of its top one. */
static void guide_chain(policy_controller *controller, const policy_sensors *sensors, const hand_state *hand) {
    float aim[3], move[3], turn[3], way[CHAIN], straight[CHAIN];
    find_aim(controller, aim);
    const int nearest = nearest_in_atlas(aim);
    float squared_way = 0.0f;
    for (int i = 0; i < CHAIN; i++) {
        way[i] = atlas_poses[nearest][i] - sensors->angle[chain[i].joint];
        squared_way += way[i] * levers[i] * way[i] * levers[i];
    }
    const float remoteness = ramp(root(squared_way) / REACH, NEAR_WAY, FAR_WAY);

    /* An object is raised before it is taken anywhere, or it would be dragged. */
    const float freedom = carries(controller) ? ramp(hand->place[2] - REST, 0.0f, CLEARANCE / 2.0f) : 1.0f;
    for (int k = 0; k < 3; k++) move[k] = (aim[k] - hand->place[k]) * (k < 2 ? freedom : 1.0f);
    cross(hand->pointing, atlas_pointing[nearest], turn);
    if (controller->grip == 0) turn[2] += controller->twist;
    find_joint_moves(hand, move, turn, straight);

    float excess = 1.0f;
    for (int i = 0; i < CHAIN; i++) {
        const int joint = chain[i].joint;
        const float wanted = straight[i] + remoteness * freedom * (way[i] - straight[i]);
        controller->guided[joint] = GAIN * wanted / joints[joint].action_scale;
        excess = larger(excess, magnitude(controller->guided[joint]) / FASTEST);
    }
    for (int i = 0; i < CHAIN; i++) controller->guided[chain[i].joint] /= excess;
}

static void take_goal(policy_controller *controller, const policy_sensors *sensors, const float target[3]) {
    hand_state hand;
    locate_hand(sensors, &hand);
    copy(controller->goal, target, 3);
    copy(controller->hand, hand.place, 3);
    for (int k = 0; k < 3; k++) controller->gap[k] = sensors->object_place[k] - hand.place[k];
    controller->twist = twist_of(sensors, &hand);

    update_grip(controller, sensors);
    guide_chain(controller, sensors, &hand);
    for (int i = 0; i < FINGERS; i++) {
        controller->guided[fingers[i].joint] = controller->grip > 0 ? fingers[i].inwards : -fingers[i].inwards;
    }
}

/* A vector of under 1, so that a small gap is still easy to see. */
static void shorten(float gap[3]) {
    const float divisor = root(dot(gap, gap)) + WIDTH;
    for (int k = 0; k < 3; k++) gap[k] /= divisor;
}

static void observe_task(const policy_controller *controller, const policy_sensors *sensors, const float target[3],
                         observed_terms *terms) {
    copy(terms->to_object, controller->gap, 3);
    for (int k = 0; k < 3; k++) terms->to_target[k] = target[k] - controller->hand[k];
    shorten(terms->to_object);
    shorten(terms->to_target);
    terms->twist[0] = controller->twist;
    terms->grip[0] = controller->grip > 0 ? 1.0f : 0.0f;
    terms->grip[1] = carries(controller) ? 1.0f : 0.0f;
    copy(terms->guided, controller->guided, MOVED);
    for (int i = 0; i < MOVED; i++) terms->lag[i] = controller->target[i] - sensors->angle[i];
}

/* Move each target at the guide's speed plus the action. A finger's stays between open and its squeeze. */
static void drive(policy_controller *controller, const policy_sensors *sensors, const float target[3]) {
    (void)target;
    for (int i = 0; i < MOVED; i++) {
        move_target(controller, sensors, i, clip(controller->guided[i] + SAY * controller->action[i], -1.0f, 1.0f));
    }
    for (int i = 0; i < FINGERS; i++) {
        const finger *one = &fingers[i];
        const float inwards = one->inwards;
        const float farthest = larger(inwards * one->touching, inwards * sensors->angle[one->joint]) + one->squeeze;
        float *aim = &controller->target[one->joint];
        *aim = inwards * clip(inwards * *aim, inwards * one->open, farthest);
    }
}
