/* Decoders turn a model's output tensors into results. A layout is one way in which models arrange
 * what they found: it recognises the shapes, and offers each row as a candidate, or adds a map, a
 * vector or text. Ranking, suppression and the way back to the frame are common to all. */
#pragma once

#include <clika/decoder.h>

#include "engine/results/builder.h"
#include "kernels/common/sieve.h"

#define CLIKA_MAX_LAYOUT_OUTPUTS 16
#define CLIKA_TASK_BIT(task) (1U << CLIKA_TASK_##task)
/* The tasks whose rows may have more than a box. */
#define CLIKA_OBJECT_TASKS                                                      \
  (CLIKA_TASK_BIT (DETECT) | CLIKA_TASK_BIT (SEGMENT) | CLIKA_TASK_BIT (POSE) | \
   CLIKA_TASK_BIT (ORIENTED))

typedef struct ClikaOutputLayout ClikaOutputLayout;

/* The feature maps that a detector's rows follow: strides that double from first to last. */
typedef struct {
  int first_stride, last_stride;
} ClikaGrid;

typedef enum {
  CLIKA_COLUMN_X1, /* or the centre's x, and so on */
  CLIKA_COLUMN_Y1,
  CLIKA_COLUMN_X2,
  CLIKA_COLUMN_Y2,
  CLIKA_COLUMN_SCORE,
  CLIKA_COLUMN_CLASS,
  CLIKA_COLUMN_COUNT, /* an output of its own: how many rows are in use */
  CLIKA_N_COLUMNS,
} ClikaColumn;

/* Where each value of the "list" layout stands, in one table or in several side by side. */
typedef struct {
  struct {
    guint8 present, table, position;
  } places[CLIKA_N_COLUMNS];
  guint8 widths[CLIKA_N_COLUMNS], n_tables;
  guint8 n_centred; /* 4 if the box is a centre and a size, or else 0 */
} ClikaColumns;

/* Reads "x1,y1,x2,y2/class/score" and the like. */
gboolean clika_columns_parse (ClikaColumns *columns, const char *text);

/* An output that is a picture of some kind. */
typedef struct {
  int width, height, channels;
  gboolean channels_last;
} ClikaPlanes;

/* What the settings say about the outputs, before a layout is tried on them. */
typedef struct {
  ClikaFrameInput input;
  guint batch;
  guint n_labels;  /* a hint; 0 for none */
  guint n_classes; /* or 0 */
  ClikaColumns columns;
  /* What follows the scores in each row. */
  int prototypes; /* the slot of the output that mask coefficients weigh, or -1 */
  guint n_keypoints, keypoint_size;
  gboolean angle;
} ClikaPremises;

/* In the order of the setting "scores". */
typedef enum {
  CLIKA_SCORES_PROBABILITIES,
  CLIKA_SCORES_LOGITS,      /* of classes that exclude one another */
  CLIKA_SCORES_MULTI_LABEL, /* logits, each of a class by itself */
} ClikaScoreKind;

/* All that decoding needs to know. */
typedef struct {
  const ClikaOutputLayout *layout;
  ClikaTaskKind task;
  guint n_outputs, slots[CLIKA_MAX_LAYOUT_OUTPUTS]; /* the model's, in the layout's order */
  ClikaPremises given;

  /* Found by the layout, and again for each run, whose shapes may differ. */
  gint64 n_rows, row_length;
  gboolean transposed; /* [values, rows], not [rows, values] */
  gint64 first_extra;  /* the column after a row's scores */
  ClikaGrid grid;
  guint8 order[CLIKA_MAX_LAYOUT_OUTPUTS]; /* for a layout that sorts its outputs out itself */
  ClikaPlanes planes;                     /* of a map, or of the prototypes */
  guint n_classes;                        /* 0 when the shapes do not tell */

  gboolean fractions; /* positions are in 0..1, not in pixels of the input */
  ClikaScoreKind scores;
  ClikaTensor *anchors;  /* that the boxes are offsets from, or NULL */
  gboolean y_first;      /* in anchors and offsets */
  guint first_class;     /* the number that a list gives to the first label */
  float mean[3], std[3]; /* of a picture that comes out */
  ClikaLabels *labels;
  float threshold, iou;
  guint top;
  gboolean scores_only; /* objects are reported as classes, whatever their boxes */
  /* For a layout with deciding scores: the rows to read in place of its table, or NULL. */
  const ClikaPassedRows *passed;
} ClikaDecoder;

/* The outputs that a layout is tried on, in its order and with no open dimension. */
typedef struct {
  const ClikaPort *outputs[CLIKA_MAX_LAYOUT_OUTPUTS];
  gint64 n_extras; /* the values at the end of each row */
} ClikaEvidence;

typedef enum {
  CLIKA_FIT_NONE,
  CLIKA_FIT_POSSIBLE, /* the layout can read these shapes */
  CLIKA_FIT_CERTAIN,  /* and they are its signature */
} ClikaFit;

typedef struct {
  ClikaBox box; /* before it is turned by @angle */
  float score;
  guint category;
  guint row;
  float angle;
} ClikaCandidate;

typedef enum {
  CLIKA_BUFFER_CANDIDATES,
  CLIKA_BUFFER_INDEX,
  CLIKA_BUFFER_KEYPOINTS,
  CLIKA_BUFFER_CELLS,
  CLIKA_BUFFER_MARKS,
  CLIKA_BUFFER_POINTS,
  CLIKA_N_BUFFERS,
} ClikaBufferUse;

/* Working memory, reused from frame to frame. It starts zeroed. */
typedef struct {
  struct {
    gpointer data;
    gsize size;
  } buffers[CLIKA_N_BUFFERS];
} ClikaScratch;

/* One item of one run, while it is decoded. */
struct ClikaDecoding {
  const ClikaDecoder *decoder;
  ClikaTensor *const *tensors;                 /* all the model's outputs */
  guint item;                                  /* of the batch */
  const float *data[CLIKA_MAX_LAYOUT_OUTPUTS]; /* the item's, in the layout's order */
  ClikaAffine to_frame;                        /* from pixels of the input */
  ClikaScratch *scratch;

  ClikaCandidate *candidates;
  gsize n_candidates, n_keypoints;
  ClikaResults *results;
  GError *error; /* the first failure */
};

struct ClikaOutputLayout {
  const char *name;
  const char *shapes; /* for messages */
  guint tasks;        /* those that it serves, of which it implies the first */
  guint n_outputs;    /* 0 for as many as there are, which @fit may lower */
  gboolean any_type;  /* it reads more than float32 */
  gboolean fractions; /* whatever the settings say */
  gboolean turned;    /* its candidates have an angle */
  gboolean extras;    /* its rows may end in mask coefficients, keypoints or an angle */
  ClikaResultsFlags yields;
  const char *defaults; /* settings, or NULL */

  /* Fills the fields of @decoder that the layout finds, from those above them. */
  ClikaFit (*fit) (ClikaDecoder *decoder, const ClikaEvidence *evidence);
  /* Offers candidates, or adds to the results. */
  void (*scan) (ClikaDecoding *decoding);
  /* Optional. The scores of which one must pass for @scan to read the rest of a row. */
  ClikaScoreRange (*find_deciding_scores) (const ClikaDecoder *decoder);
  /* Optional. Puts the chosen candidates into another order than that of their scores. */
  void (*arrange) (ClikaDecoding *decoding);
  /* Optional. Adds keypoints or a mask, in the input's units and in working memory. */
  void (*complete) (ClikaDecoding *decoding, const ClikaCandidate *candidate, ClikaObject *object);
};

extern const ClikaOutputLayout clika_layout_boxes, clika_layout_classes, clika_layout_ctc,
    clika_layout_db, clika_layout_depth, clika_layout_detr, clika_layout_embedding,
    clika_layout_list, clika_layout_luma, clika_layout_matte, clika_layout_picture,
    clika_layout_queries, clika_layout_rtdetr, clika_layout_scrfd, clika_layout_semantic,
    clika_layout_ssd, clika_layout_yolov5, clika_layout_yolov8, clika_layout_yolox,
    clika_layout_yunet;

/* The built-in layouts and then the registered ones; NULL past the last. */
const ClikaOutputLayout *clika_layout_get (guint index);
guint clika_layout_count_built_in (void);
/* Fails if the name is taken, or there is no more room. @layout must stay. */
gboolean clika_layout_add (const ClikaOutputLayout *layout, GError **error);

/* Tries the decoder's layout on @outputs, in its order, and on @prototypes, which may be NULL. */
ClikaFit clika_decoder_fit (ClikaDecoder *decoder, const ClikaPort *outputs,
                            const ClikaPort *prototypes);

/* @tensors are all the outputs of a run on an @input of the description's kind but any size, of
 * whose batch @item is decoded. Allocates only to grow @scratch. */
ClikaResults *clika_decode (const ClikaDecoder *described, ClikaTensor *const *tensors, guint item,
                            const ClikaFrameInput *input, const ClikaFrameMapping *mapping,
                            ClikaScratch *scratch, GError **error);

/* The item's part of the output in @slot. */
gconstpointer clika_decoding_get_item (const ClikaDecoding *decoding, guint slot);
/* Room for @count elements of @size bytes, with what was there before; or NULL and a failure. */
gpointer clika_decoding_reserve (ClikaDecoding *decoding, ClikaBufferUse use, gsize count,
                                 gsize size);
/* The same, in the results. */
gpointer clika_decoding_allocate (ClikaDecoding *decoding, gsize size);
void clika_decoding_fail (ClikaDecoding *decoding, ClikaStatus status, const char *format, ...)
    G_GNUC_PRINTF (3, 4);

void clika_scratch_clear (ClikaScratch *scratch);
