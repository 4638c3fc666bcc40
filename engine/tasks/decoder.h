/* Decoders turn a model's output tensors into results. A layout is one way in which models arrange
 * what they found: it recognises the shapes, and offers each row as a candidate. Ranking,
 * suppression and the way back to the frame are common to all. */
#pragma once

#include <clika/model.h>

#include "engine/results/builder.h"

#define CLIKA_MAX_LAYOUT_OUTPUTS 12
#define CLIKA_MAX_KEYPOINTS 5

typedef struct ClikaOutputLayout ClikaOutputLayout;

/* The feature maps that a detector's rows follow: strides that double from first to last. */
typedef struct {
  int first_stride, last_stride;
} ClikaGrid;

typedef enum {
  CLIKA_COLUMN_X1,
  CLIKA_COLUMN_Y1,
  CLIKA_COLUMN_X2,
  CLIKA_COLUMN_Y2,
  CLIKA_COLUMN_SCORE,
  CLIKA_COLUMN_CLASS,
  CLIKA_N_COLUMNS,
} ClikaColumn;

/* Where each value stands in a row of the "list" layout. */
typedef struct {
  guint positions[CLIKA_N_COLUMNS];
  guint count;
} ClikaColumns;

/* All that decoding needs to know. It does not change from frame to frame. */
typedef struct {
  const ClikaOutputLayout *layout;
  guint slots[CLIKA_MAX_LAYOUT_OUTPUTS]; /* the model's outputs, in the layout's order */
  int width, height;                     /* of the model's input */
  guint batch;
  ClikaColumns columns;

  /* Found by the layout. */
  gint64 n_rows, row_length;
  gboolean transposed; /* [values, rows], not [rows, values] */
  ClikaGrid grid;
  guint n_classes; /* 0 when the shapes do not tell */

  gboolean fractions; /* positions are in 0..1, not in pixels of the input */
  gboolean logits;    /* a classifier's scores are not probabilities yet */
  ClikaLabels *labels;
  guint8 *wanted; /* for each label, whether to report it; NULL for all */
  float threshold, iou;
  guint top;
} ClikaDecoder;

/* What is known of a model when a layout is tried on it. */
typedef struct {
  const ClikaPort *outputs[CLIKA_MAX_LAYOUT_OUTPUTS]; /* floats, with no open dimension */
  guint n_labels;                                     /* a hint; 0 for none */
  guint n_classes;                                    /* as stated by a setting, or 0 */
  gint64 n_mask_coefficients;                         /* at the end of each row */
} ClikaEvidence;

typedef enum {
  CLIKA_FIT_NONE,
  CLIKA_FIT_POSSIBLE, /* the layout can read these shapes */
  CLIKA_FIT_CERTAIN,  /* and they are its signature */
} ClikaFit;

typedef struct {
  ClikaBox box;
  float score;
  guint category;
  guint row;
} ClikaCandidate;

/* Working memory, reused from frame to frame. It starts zeroed. */
typedef struct {
  ClikaCandidate *candidates;
  gsize n_candidates, capacity;
  gboolean non_finite;
  gboolean unlabelled; /* a row named a class that has no label, which is @unlabelled_class */
  float unlabelled_class;
} ClikaScratch;

/* The outputs of one run, in the layout's order. The first item of a batch is decoded. */
typedef struct {
  const float *data[CLIKA_MAX_LAYOUT_OUTPUTS];
  gint64 n_rows;
} ClikaOutputs;

struct ClikaOutputLayout {
  const char *name;
  const char *shapes; /* for messages */
  guint n_outputs;
  ClikaResultsFlags yields; /* objects or classes */
  gboolean fractions;       /* whatever the settings say */
  gboolean any_row_count;   /* it may differ from run to run */

  /* Fills the fields of @decoder that the layout finds, from those above them. */
  ClikaFit (*fit) (ClikaDecoder *decoder, const ClikaEvidence *evidence);
  /* Offers at most one candidate for each row. */
  void (*scan) (const ClikaDecoder *decoder, const ClikaOutputs *outputs, ClikaScratch *scratch);
  /* Optional. Returns how many keypoints it wrote. */
  guint (*read_keypoints) (const ClikaDecoder *decoder, const ClikaOutputs *outputs,
                           const ClikaCandidate *candidate, ClikaKeypoint *keypoints);
};

extern const ClikaOutputLayout clika_layout_classes, clika_layout_detr, clika_layout_list,
    clika_layout_ssd, clika_layout_yolov5, clika_layout_yolov8, clika_layout_yolox,
    clika_layout_yunet;

/* The detectors' layouts, ending in NULL. */
extern const ClikaOutputLayout *const clika_detector_layouts[];

/* @tensors are all the outputs of the model, in its order. Allocates only to grow @scratch. */
ClikaResults *clika_decode (const ClikaDecoder *decoder, ClikaTensor *const *tensors,
                            const ClikaFrameMapping *mapping, ClikaScratch *scratch,
                            GError **error);

gboolean clika_scratch_reserve (ClikaScratch *scratch, gint64 n_rows, GError **error);
void clika_scratch_clear (ClikaScratch *scratch);
