/* The guide of a robot on two wheels. It drives under its weight, and leans towards the speed that it is asked for.
 * Its pitch is the sine of its lean forwards, and its trim is the pitch that it reads when it is not speeding up. */

#define FIRST_TRIM $first_trim
#define PITCH_GAIN $pitch_gain /* Each gain gives m/s^2 for a unit of its reading. */
#define RATE_GAIN $rate_gain
#define SPEED_GAIN $speed_gain
#define LAG_GAIN $lag_gain /* On the speed that the wheels have been told to gain, and have yet to. */
#define MOST_PULL $most_pull /* The most that an error in speed adds. */
#define TRIMMING_SECONDS $trimming_seconds
#define GRAVITY 9.81f

/* Bring the trim up to date, and work out how fast the wheels should speed up from the `speed` of their targets. */
static void keep_balance(policy_controller *controller, const policy_sensors *sensors, float speed,
                         float true_speed) {
    const float pitch = -sensors->up[0];
    const float true_pitch = (speed - controller->rolling) / POLICY_CONTROLLER_DT / GRAVITY; /* Over some seconds. */
    controller->trim += POLICY_CONTROLLER_DT * (pitch - controller->trim - true_pitch) / TRIMMING_SECONDS;
    controller->rolling = speed;
    controller->lag = speed - true_speed;
    const float pull = clip(SPEED_GAIN * (speed - controller->goal[0]), -MOST_PULL, MOST_PULL);
    const float righting = PITCH_GAIN * (pitch - controller->trim) + RATE_GAIN * sensors->turning[1];
    controller->balancing = righting + pull - LAG_GAIN * controller->lag;
}
