/* One program for two policies: the robot walks, and gets up whenever it has fallen.
 *
 *     ppo export runs/Walk-v0/pretrained --format c --out walk.c
 *     ppo export runs/GetUp-v0/pretrained --format c --out get_up.c
 *     cc -I. -c examples/hand_over.c walk.c walk.controller.c get_up.c get_up.controller.c
 *
 * Both must be of the same robot, at the same rate. Call robot_start once, and robot_step every WALK_CONTROLLER_DT
 * seconds. It has been tried only in simulation.
 */
#include "get_up.controller.h"
#include "walk.controller.h"

#define SECONDS_TO_SETTLE 0.5f /* After a fall the legs wait for this long. */
#define SECONDS_TO_EASE 0.2f   /* The walker's pose may differ a little from the one that the robot got up into. */

typedef enum { ROBOT_GETTING_UP, ROBOT_WALKING, ROBOT_CUT_OUT } robot_mode;

static robot_mode mode;
static walk_controller walker;
static get_up_controller riser;
static int place_in_riser[WALK_JOINTS]; /* The two may have their joints in other orders. */

static void begin_to_get_up(void) {
    get_up_controller_start(&riser, SECONDS_TO_SETTLE);
    mode = ROBOT_GETTING_UP;
}

/* Returns 0 if the two policies do not belong together. */
int robot_start(void) {
    if (WALK_JOINTS != GET_UP_JOINTS || WALK_CONTROLLER_DT != GET_UP_CONTROLLER_DT) return 0;
    for (int i = 0; i < WALK_JOINTS; i++) {
        place_in_riser[i] = get_up_joint(walk_joint_name(i));
        if (place_in_riser[i] < 0) return 0;
    }
    begin_to_get_up(); /* A robot that stands already hands over after a second. */
    return 1;
}

/* One step of getting up, on the walker's structs. */
static get_up_status step_riser(const walk_sensors *sensors, walk_motors *motors) {
    get_up_sensors sensed;
    get_up_motors driven;
    for (int i = 0; i < WALK_JOINTS; i++) {
        sensed.angle[place_in_riser[i]] = sensors->angle[i];
        sensed.speed[place_in_riser[i]] = sensors->speed[i];
    }
    for (int k = 0; k < 3; k++) {
        sensed.turning[k] = sensors->turning[k];
        sensed.up[k] = sensors->up[k];
    }

    const get_up_status status = get_up_controller_step(&riser, &sensed, 0, &driven);
    for (int i = 0; i < WALK_JOINTS; i++) {
        motors->target[i] = driven.target[place_in_riser[i]];
        motors->stiffness[i] = driven.stiffness[place_in_riser[i]];
        motors->damping[i] = driven.damping[place_in_riser[i]];
        motors->torque[i] = driven.torque[place_in_riser[i]];
    }
    return status;
}

/* Read the sensors, and fill in the motors. After a bad reading the robot stays limp until robot_start. */
robot_mode robot_step(const walk_sensors *sensors, const float command[3], walk_motors *motors) {
    if (mode == ROBOT_WALKING) {
        const walk_status status = walk_controller_step(&walker, sensors, command, motors);
        if (status == WALK_FELL) begin_to_get_up();
        return status == WALK_BAD_READING || status == WALK_BAD_ACTION ? ROBOT_CUT_OUT : mode;
    }

    const get_up_status status = step_riser(sensors, motors);
    if (get_up_is_standing(&riser)) {
        walk_controller_start(&walker, SECONDS_TO_EASE);
        mode = ROBOT_WALKING;
    }
    return status == GET_UP_BAD_READING || status == GET_UP_BAD_ACTION ? ROBOT_CUT_OUT : mode;
}
