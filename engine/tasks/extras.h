/* What follows the scores in a row of a detector's table: an angle, keypoints, or the coefficients
 * that weigh the prototypes into a mask. */
#pragma once

#include "engine/tasks/decoder.h"

/* 0 for a model without angles. */
float clika_extras_read_angle (const ClikaDecoding *decoding, gint64 row);
/* Adds what the task asks for. */
void clika_extras_complete (ClikaDecoding *decoding, const ClikaCandidate *candidate,
                            ClikaObject *object);
