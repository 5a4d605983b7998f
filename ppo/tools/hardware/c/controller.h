/* Written by ppo export: the whole controller around the network. It has been tried only in simulation.
 *
 * Call policy_controller_start once, and then policy_controller_step every POLICY_CONTROLLER_DT seconds.
 * Units are radians, metres, seconds and newtons. Each joint's zero and direction are those of the robot's file.
 */
#ifndef POLICY_CONTROLLER_H
#define POLICY_CONTROLLER_H

#include "$network_header"

#define POLICY_CONTROLLER_DT $dt
#define POLICY_JOINTS $joint_count

/* Where one of these is 0, the policy does without those readings, and the controller never looks at them. */
#define POLICY_READS_ANGLES $reads_angles
#define POLICY_READS_SPEEDS $reads_speeds
#define POLICY_HAS_WHEELS $has_wheels /* A wheel's angle is never read. */
#define POLICY_SCAN_POINTS $scan_points

/* Each joint's place in the arrays below. The policy moves the first POLICY_ACTION_SIZE, and the rest are held. */
enum {
$joint_constants
};

/* The last three are cut-outs, which last until the controller is started again. */
typedef enum {
    POLICY_EASING,      /* The joints are on their way to the pose. */
    POLICY_RUNNING,     /* The network is in control. */
    POLICY_FELL,        /* A walker has tipped too far. */
    POLICY_BAD_READING, /* A sensor or the goal was NaN, infinite or out of range. */
    POLICY_BAD_ACTION   /* The network gave no number. */
} policy_status;

typedef struct {
    float angle[POLICY_JOINTS];
    float speed[POLICY_JOINTS];
$sensor_fields} policy_sensors;

/* Each motor is to pull with stiffness * (target - angle) - damping * speed, up to its torque. */
typedef struct {
    float target[POLICY_JOINTS];
    float stiffness[POLICY_JOINTS];
    float damping[POLICY_JOINTS];
    float torque[POLICY_JOINTS];
#if POLICY_HAS_WHEELS
    /* A wheel has no stiffness, and is to pull with damping * (this - its speed). For any other joint this is 0. */
    float speed[POLICY_JOINTS];
#endif
} policy_motors;

/* What one step hands to the next. Only the functions below should touch it. */
typedef struct {
    policy_status status;
    int has_angles;  /* Whether a sound reading has come yet. */
    long ease_steps; /* How many steps the way to the pose takes. */
    long eased_steps;
    int steps_held; /* For how many steps the action has been held. */
    float goal[3];  /* The goal that is followed: a walker's command after its filter, or an arm's target. */
    float first_angle[POLICY_JOINTS];
    float target[POLICY_JOINTS]; /* As training had them, which may be past the joints' limits. */
    float action[POLICY_ACTION_SIZE];
$own_state$memory_field} policy_controller;

#ifdef __cplusplus
extern "C" {
#endif

/* The place of the joint that has this name in the robot's file, or -1 if there is none. */
int policy_joint(const char *name);

/* The name of the joint at this place, or a null pointer if there is none. */
const char *policy_joint_name(int joint);

/* Start, or start again after a cut-out. The first steps ease the joints into the pose, over at most a minute.
 * A controller that reads no angles cannot know where the joints are, and asks for the pose at once. */
void policy_controller_start(policy_controller *controller, float ease_seconds);

/* Read the sensors, and fill in the motors.
$goal_comment */
policy_status policy_controller_step(policy_controller *controller, const policy_sensors *sensors,
                                     const float goal[3], policy_motors *motors);
$own_functions
#ifdef __cplusplus
}
#endif
#endif
