#define BASE_HEIGHT $base_height /* The base's height above a floor that the robot stands on. */
#define FARTHEST_SCANNED $farthest
#define LARGEST_HEIGHT $largest_height

const float policy_scan_points[POLICY_SCAN_POINTS][2] = {
$points
};

static int is_scan_sound(const policy_sensors *sensors) {
    return are_within(sensors->scan, POLICY_SCAN_POINTS, LARGEST_HEIGHT);
}

static void observe_scan(const policy_sensors *sensors, float *seen) {
    for (int i = 0; i < POLICY_SCAN_POINTS; i++) {
        seen[i] = clip(sensors->scan[i] + BASE_HEIGHT, -FARTHEST_SCANNED, FARTHEST_SCANNED);
    }
}
