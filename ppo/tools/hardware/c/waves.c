#define TURN 6.28318531f /* The radians in a whole turn. */

/* The sine of an angle that is given in whole turns: it is folded to within a quarter of a turn, for a series. */
static float sine(float turns) {
    float result = 1.0f;
    turns -= (float)(long)turns;
    if (turns > 0.5f) turns -= 1.0f;
    if (turns < -0.5f) turns += 1.0f;
    if (turns > 0.25f) turns = 0.5f - turns;
    if (turns < -0.25f) turns = -0.5f - turns;

    const float x = TURN * turns;
    for (int order = 13; order > 1; order -= 2) result = 1.0f - result * x * x / (float)(order * (order - 1));
    return x * result;
}

static float cosine(float turns) { return sine(turns + 0.25f); }
