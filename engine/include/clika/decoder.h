/* Decoders of your own, for outputs that no built-in layout reads. Register one before the model
 * is opened, and choose it with the setting layout=NAME. Clika still prepares the picture, applies
 * the labels, "classes", "threshold", "iou" and "top", and maps positions back to the frame, also
 * for regions and tiles.
 *
 * Registering is thread-safe. A decoding belongs to the thread that calls the decoder. */
#pragma once

#include <clika/description.h>
#include <clika/results.h>

G_BEGIN_DECLS

#define CLIKA_MAX_KEYPOINTS 1024

/* The outputs for one picture, and what has been found in them. It lasts for one call. */
typedef struct ClikaDecoding ClikaDecoding;

/* Called on the engine's workers, for several pictures at once. An error stops the stream. */
typedef gboolean (*ClikaDecodeFunc) (ClikaDecoding *decoding, gpointer user_data, GError **error);

/* @task is CLIKA_TASK_DETECT, CLIKA_TASK_POSE or CLIKA_TASK_ORIENTED for a decoder that adds
 * objects, CLIKA_TASK_CLASSIFY, CLIKA_TASK_EMBED or CLIKA_TASK_TEXT. @name, in lower case, must be
 * new. The decoder stays for the life of the process, which may have 64. */
CLIKA_API gboolean clika_register_decoder (const char *name, ClikaTaskKind task,
                                           ClikaDecodeFunc decode, gpointer user_data,
                                           GError **error);

/* The outputs that the setting "outputs" names, or else the model's first 16; NULL past the last.
 * A model with a fixed batch above 1 has the picture at clika_decoding_get_batch_index(). */
CLIKA_API const ClikaTensor *clika_decoding_get_output (const ClikaDecoding *decoding, guint index);
CLIKA_API guint clika_decoding_get_batch_index (const ClikaDecoding *decoding);
/* What the model was given. Positions are in its pixels, unless coordinates=fractions. */
CLIKA_API const ClikaFrameInput *clika_decoding_get_input (const ClikaDecoding *decoding);
/* What scores less is left out anyway, so a decoder may save itself the work. */
CLIKA_API float clika_decoding_get_threshold (const ClikaDecoding *decoding);

/* Of @object, these are copied: category.index and category.score, box, up to CLIKA_MAX_KEYPOINTS
 * keypoints and, for CLIKA_TASK_ORIENTED, the angle by which the box is turned. */
CLIKA_API void clika_decoding_add_object (ClikaDecoding *decoding, const ClikaObject *object);
CLIKA_API void clika_decoding_add_class (ClikaDecoding *decoding, int index, float score);
CLIKA_API void clika_decoding_set_embedding (ClikaDecoding *decoding, const float *values,
                                             guint length);
CLIKA_API void clika_decoding_set_text (ClikaDecoding *decoding, const char *text);

G_END_DECLS
