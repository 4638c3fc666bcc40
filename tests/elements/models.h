/* Tiny ONNX models, each with a .modelinfo that describes it. */
#pragma once

#include <glib.h>

enum {
  IDENTITY_SIZE = 16
};

/* Writes into the working directory:
 *
 * identity.onnx  gives its input back: RGB in 0..255, stretched to IDENTITY_SIZE, as raw tensors.
 * detector.onnx  finds a "cat" with score 0.9 from 1/4, 1/4 to 3/4, 1/2 of any frame, and a "dog"
 *                from 1/16, 5/8 to 5/16, 7/8 whose score is how red the frame is.
 * slow.onnx      finds the cat, after some billion multiplications. */
void write_models (void);

/* g_test_run(), in a temporary working directory that has those models. */
int run_tests_among_models (void);
