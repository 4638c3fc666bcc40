/* Tiny ONNX models, each with a .modelinfo that describes it. */
#pragma once

#include <glib.h>

enum {
  IDENTITY_SIZE = 16,
  SOUND_WINDOW = 160
};

/* Writes into the working directory:
 *
 * identity.onnx  gives its input back: RGB in 0..255, stretched to IDENTITY_SIZE, as raw tensors.
 * detector.onnx  finds a "cat" with score 0.9 from 1/4, 1/4 to 3/4, 1/2 of any frame, and a "dog"
 *                from 1/16, 5/8 to 5/16, 7/8 whose score is how red the frame is.
 * slow.onnx      finds the cat, after some billion multiplications.
 *
 * And for sound at 16 kHz, in windows of SOUND_WINDOW:
 *
 * level.onnx       scores "speech" with the window's highest sample.
 * sparse.onnx      does so once in a thousand seconds.
 * sum.onnx         has the sum of those so far as its state, and gives it as a raw tensor.
 * echo.onnx        enhances nothing, with windows that overlap by half.
 * slow-sound.onnx  takes hundreds of transforms for each sample, after half a second. */
void write_models (void);

/* g_test_run(), in a temporary working directory that has those models. */
int run_tests_among_models (void);
