/* A box that moves and grows at a steady rate: a Kalman filter in continuous time. Its noise is in
 * proportion to the box's size, so the unit of length does not matter. */
#pragma once

#include <clika/frame.h>

/* The four quantities are independent, so each has a filter of two states. */
typedef struct {
  float value, rate;
  float value_variance, covariance, rate_variance;
} ClikaMotionAxis;

typedef struct {
  ClikaMotionAxis x, y, width, height; /* x and y are of the centre */
} ClikaMotion;

void clika_motion_start (ClikaMotion *motion, const ClikaBox *box);
void clika_motion_advance (ClikaMotion *motion, float seconds);
void clika_motion_observe (ClikaMotion *motion, const ClikaBox *box);
/* For an object that is hidden: a size that kept changing would soon match nothing. */
void clika_motion_hold_size (ClikaMotion *motion);

ClikaBox clika_motion_get_box (const ClikaMotion *motion);
/* The squared distance of @box from what is expected, in standard deviations. */
float clika_motion_get_surprise (const ClikaMotion *motion, const ClikaBox *box);
/* How far to either side of its box an object may be whose surprise is within @surprise. */
float clika_motion_get_reach (const ClikaMotion *motion, float surprise);
