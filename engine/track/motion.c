#include "engine/track/motion.h"

#include <math.h>

/* Standard deviations, in sizes of the box: of a detector's error; of what a second adds to a value
 * and to its rate; and of a new object's speed and growth. */
#define ERROR 0.06f
#define WANDER 0.2f
#define ACCELERATION 0.6f
#define FIRST_SPEED 3.0f
#define FIRST_GROWTH 0.5f

/* A prediction may not shrink a box to nothing. */
#define LEAST_SIZE 1e-5f

static float
square (float x)
{
  return x * x;
}

static ClikaMotionAxis
start_axis (float value, float size, float first_rate)
{
  return (ClikaMotionAxis){.value = value,
                           .value_variance = square (ERROR * size),
                           .rate_variance = square (first_rate * size)};
}

void
clika_motion_start (ClikaMotion *motion, const ClikaBox *box)
{
  motion->x = start_axis (box->x + box->width / 2, box->width, FIRST_SPEED);
  motion->y = start_axis (box->y + box->height / 2, box->height, FIRST_SPEED);
  motion->width = start_axis (box->width, box->width, FIRST_GROWTH);
  motion->height = start_axis (box->height, box->height, FIRST_GROWTH);
}

static void
advance_axis (ClikaMotionAxis *axis, float size, float dt)
{
  const float push = square (ACCELERATION * size) * dt;

  axis->value += axis->rate * dt;
  axis->value_variance += dt * (2 * axis->covariance + dt * (axis->rate_variance + push / 3)) +
                          square (WANDER * size) * dt;
  axis->covariance += dt * (axis->rate_variance + push / 2);
  axis->rate_variance += push;
}

void
clika_motion_advance (ClikaMotion *motion, float seconds)
{
  const float width = motion->width.value, height = motion->height.value;

  advance_axis (&motion->x, width, seconds);
  advance_axis (&motion->y, height, seconds);
  advance_axis (&motion->width, width, seconds);
  advance_axis (&motion->height, height, seconds);
  motion->width.value = MAX (motion->width.value, MAX (width / 2, LEAST_SIZE));
  motion->height.value = MAX (motion->height.value, MAX (height / 2, LEAST_SIZE));
}

static float
get_spread (const ClikaMotionAxis *axis, float size)
{
  return axis->value_variance + square (ERROR * MAX (size, LEAST_SIZE));
}

static void
observe_axis (ClikaMotionAxis *axis, float size, float seen)
{
  const float spread = get_spread (axis, size), error = seen - axis->value;
  const float value_gain = axis->value_variance / spread, rate_gain = axis->covariance / spread;

  axis->value += value_gain * error;
  axis->rate += rate_gain * error;
  axis->rate_variance -= rate_gain * axis->covariance;
  axis->covariance *= 1 - value_gain;
  axis->value_variance *= 1 - value_gain;
}

void
clika_motion_observe (ClikaMotion *motion, const ClikaBox *box)
{
  const float width = motion->width.value, height = motion->height.value;

  observe_axis (&motion->x, width, box->x + box->width / 2);
  observe_axis (&motion->y, height, box->y + box->height / 2);
  observe_axis (&motion->width, width, box->width);
  observe_axis (&motion->height, height, box->height);
}

void
clika_motion_hold_size (ClikaMotion *motion)
{
  motion->width.rate = motion->height.rate = 0;
}

ClikaBox
clika_motion_get_box (const ClikaMotion *motion)
{
  const float width = motion->width.value, height = motion->height.value;

  return (ClikaBox){motion->x.value - width / 2, motion->y.value - height / 2, width, height};
}

float
clika_motion_get_surprise (const ClikaMotion *motion, const ClikaBox *box)
{
  const float width = motion->width.value, height = motion->height.value;

  return square (box->x + box->width / 2 - motion->x.value) / get_spread (&motion->x, width) +
         square (box->y + box->height / 2 - motion->y.value) / get_spread (&motion->y, height) +
         square (box->width - width) / get_spread (&motion->width, width) +
         square (box->height - height) / get_spread (&motion->height, height);
}

float
clika_motion_get_reach (const ClikaMotion *motion, float surprise)
{
  return sqrtf (surprise * get_spread (&motion->x, motion->width.value));
}
