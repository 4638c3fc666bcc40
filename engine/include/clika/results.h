/* What models found in one frame. Results are immutable and reference-counted, may be shared
 * between threads, and outlive the model that made them. Everything that they point to lives as
 * long as they do. Boxes, keypoints and scores are finite, and text is valid UTF-8. */
#pragma once

#include <clika/frame.h>
#include <clika/tensor.h>

G_BEGIN_DECLS

typedef struct ClikaResults ClikaResults;

typedef struct {
  const char *label; /* the class's number as text, for a model without labels */
  int index;
  float score;
} ClikaClass;

typedef struct {
  float x, y; /* in pixels of the frame, and possibly outside it */
  float score;
} ClikaKeypoint;

/* Later versions may add fields at the end, so objects are reached one by one. */
typedef struct {
  ClikaClass category;
  ClikaBox box; /* in pixels of the frame, clipped to it, and never empty */
  const ClikaKeypoint *keypoints;
  guint n_keypoints;
} ClikaObject;

/* An output of the model, undecoded: its numbers are whatever the model gave. */
typedef struct {
  const char *name;
  ClikaTensor *tensor;
} ClikaNamedTensor;

/* What was looked for, whether or not anything was found. */
typedef enum {
  CLIKA_RESULTS_OBJECTS = 1 << 0,
  CLIKA_RESULTS_CLASSES = 1 << 1,
  CLIKA_RESULTS_TENSORS = 1 << 2,
  CLIKA_RESULTS_SKIPPED = 1 << 3,    /* a model did not run on this frame */
  CLIKA_RESULTS_NON_FINITE = 1 << 4, /* a candidate was dropped for a NaN or an infinity */
} ClikaResultsFlags;

/* Takes positions to another frame: x' = xx * x + xy * y + x0, and y' = yx * x + yy * y + y0. */
typedef struct {
  float xx, xy, x0;
  float yx, yy, y0;
  int width, height; /* of the other frame */
} ClikaAffine;

/* The results of a frame that no model ran on. */
CLIKA_API ClikaResults *clika_results_new_skipped (int width, int height);

/* What @earlier holds, then what @later holds, in @later's frame. @earlier may be NULL, and is
 * scaled if its frame has another size. Returns a new reference. */
CLIKA_API ClikaResults *clika_results_merge (ClikaResults *earlier, ClikaResults *later);

/* Follows the picture through scaling, cropping, flips and quarter turns. Boxes are clipped
 * again, and objects that fall outside the new frame are left out. Returns a new reference. */
CLIKA_API ClikaResults *clika_results_transform (ClikaResults *results, const ClikaAffine *affine);
/* The same, for a picture that was stretched to @width by @height. */
CLIKA_API ClikaResults *clika_results_scale (ClikaResults *results, int width, int height);

CLIKA_API ClikaResults *clika_results_ref (ClikaResults *results);
CLIKA_API void clika_results_unref (ClikaResults *results);

CLIKA_API ClikaResultsFlags clika_results_get_flags (const ClikaResults *results);
/* The size of the frame that positions refer to: of its crop, if it had one. */
CLIKA_API int clika_results_get_width (const ClikaResults *results);
CLIKA_API int clika_results_get_height (const ClikaResults *results);

/* Each model's objects and classes come best first. An index out of range gives NULL. */
CLIKA_API guint clika_results_get_n_objects (const ClikaResults *results);
CLIKA_API const ClikaObject *clika_results_get_object (const ClikaResults *results, guint index);
CLIKA_API guint clika_results_get_n_classes (const ClikaResults *results);
CLIKA_API const ClikaClass *clika_results_get_class (const ClikaResults *results, guint index);
CLIKA_API guint clika_results_get_n_tensors (const ClikaResults *results);
CLIKA_API const ClikaNamedTensor *clika_results_get_tensor (const ClikaResults *results,
                                                            guint index);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaResults, clika_results_unref)

G_END_DECLS
