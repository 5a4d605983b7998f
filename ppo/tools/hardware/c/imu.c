#define SHORTEST_UP $shortest_up
#define LONGEST_UP $longest_up
#define LARGEST_TURNING $largest_turning

static int is_imu_sound(const policy_sensors *sensors) {
    const float squared_up = dot(sensors->up, sensors->up);
    const int is_up_sound = squared_up >= SHORTEST_UP * SHORTEST_UP && squared_up <= LONGEST_UP * LONGEST_UP;
    return is_up_sound && are_within(sensors->turning, 3, LARGEST_TURNING);
}
