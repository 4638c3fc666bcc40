/* A lane is one request of a job, with what it needs to feed it pieces and decode its outputs. */
#include "engine/analyze/history.h"
#include "engine/core/error.h"
#include "engine/media/warp.h"
#include "engine/model/model.h"
#include "engine/model/request.h"
#include "engine/tasks/candidates.h"

typedef struct {
  ClikaPiece *piece;
  ClikaFrameMapping mapping;
  ClikaFrameWarp warp; /* of a turned piece, as are the next two */
  guint8 *pixels;
  gsize pixels_size;
} Item;

struct ClikaLane {
  ClikaJob *job;
  ClikaRequest *request;
  ClikaTensor **outputs; /* the request's, after a run */
  gboolean decoded;      /* they are still there */
  ClikaScratch scratch;
  ClikaFrameInput input;
  guint batch, n_items;
  Item *items;
  ClikaFrame *frames;
  ClikaPassedRows *passed; /* for each item, if an accelerator may pick them */
};

static gboolean
has_deciding_scores (const ClikaDescription *description)
{
  return description->task != CLIKA_TASK_RAW && description->decoder.layout->find_deciding_scores;
}

/* A later stage might read the whole table. */
static gboolean
can_sift (const ClikaDescription *description, const ClikaModel *model)
{
  return clika_model_get_context (model)->device->klass->accelerator &&
         clika_model_get_program (model)->stages->len == 1 && has_deciding_scores (description);
}

ClikaLane *
clika_lane_new (ClikaJob *job, GError **error)
{
  const ClikaPicture *picture = &job->description->picture;
  ClikaModel *model = clika_analyzer_get_model (job->analyzer);
  ClikaRequest *request = picture->sizing.width || picture->sizing.height
                              ? clika_request_new (model)
                              : clika_picture_prepare (picture, model, error);

  if (!request)
    return NULL;
  clika_wiring_feed (picture->wiring, request);

  ClikaLane *lane = g_new (ClikaLane, 1);
  *lane = (ClikaLane){.job = job,
                      .request = request,
                      .outputs = g_new0 (ClikaTensor *, job->output_names->count),
                      .batch = picture->batch,
                      .items = g_new0 (Item, picture->batch),
                      .frames = g_new0 (ClikaFrame, picture->batch)};
  if (can_sift (job->description, model))
    lane->passed = g_try_new (ClikaPassedRows, picture->batch);
  return lane;
}

void
clika_lane_free (ClikaLane *lane)
{
  clika_request_free (lane->request);
  clika_scratch_clear (&lane->scratch);
  for (guint i = 0; i < lane->batch; i++)
    g_free (lane->items[i].pixels);
  g_free (lane->passed);
  g_free (lane->frames);
  g_free (lane->items);
  g_free (lane->outputs);
  g_free (lane);
}

gboolean
clika_lane_take_pieces (ClikaLane *lane)
{
  ClikaJob *job = lane->job;

  for (lane->n_items = 0; lane->n_items < lane->batch && job->next_piece < job->pieces->len;) {
    ClikaPiece *piece = clika_job_get_piece (job, job->next_piece++);

    if (!piece->results)
      lane->items[lane->n_items++].piece = piece;
  }
  return lane->n_items > 0;
}

/* A model with a fixed batch has other pieces, or the same again, beside this one. */
static ClikaTensor *
take_item (ClikaTensor *tensor, guint batch, guint item, GError **error)
{
  const guint rank = clika_tensor_get_rank (tensor);
  gint64 shape[CLIKA_MAX_RANK];

  if (batch == 1 || rank == 0 || clika_tensor_get_shape (tensor)[0] != batch)
    return clika_tensor_ref (tensor);
  memcpy (shape, clika_tensor_get_shape (tensor), rank * sizeof *shape);
  shape[0] = 1;
  return clika_tensor_wrap (clika_tensor_get_element_type (tensor), rank, shape,
                            (guint8 *) clika_tensor_get_data (tensor) +
                                clika_tensor_get_size (tensor) / batch * item,
                            (GDestroyNotify) clika_tensor_unref, clika_tensor_ref (tensor), error);
}

static ClikaResults *
collect_tensors (const ClikaLane *lane, guint item, GError **error)
{
  const ClikaPiece *piece = lane->items[item].piece;
  ClikaLabels *names = lane->job->output_names;
  g_autoptr (ClikaResults) results =
      clika_results_new (piece->width, piece->height, CLIKA_RESULTS_TENSORS);

  clika_results_hold_labels (results, names);
  for (guint slot = 0; slot < names->count; slot++) {
    if (!lane->outputs[slot] || clika_wiring_carries (lane->job->description->picture.wiring, slot))
      continue;

    ClikaTensor *tensor = take_item (lane->outputs[slot], lane->batch, item, error);
    if (!tensor)
      return NULL;
    clika_results_add_tensor (results, names->names[slot], tensor);
  }
  return g_steal_pointer (&results);
}

static ClikaResults *
decode_item (ClikaLane *lane, const ClikaDecoder *decoder, guint item, GError **error)
{
  ClikaDecoder of_passed_rows;

  if (lane->passed && lane->passed[item].count >= 0) {
    of_passed_rows = *decoder;
    of_passed_rows.passed = &lane->passed[item];
    decoder = &of_passed_rows;
  }
  return clika_decode (decoder, lane->outputs, item, &lane->input, &lane->items[item].mapping,
                       &lane->scratch, error);
}

static gboolean
decode (ClikaLane *lane, GError **error)
{
  const ClikaDescription *description = lane->job->description;

  for (guint slot = 0; slot < lane->job->output_names->count; slot++)
    lane->outputs[slot] = clika_request_get_output (lane->request, slot);
  for (guint i = 0; i < lane->n_items; i++) {
    const Item *item = &lane->items[i];

    item->piece->results = description->task == CLIKA_TASK_RAW
                               ? collect_tensors (lane, i, error)
                               : decode_item (lane, &description->decoder, i, error);
    if (!item->piece->results)
      return FALSE;
  }
  return TRUE;
}

static void
on_outputs (ClikaRequest *request, const GError *failure, gpointer user_data)
{
  ClikaLane *lane = user_data;
  ClikaJob *job = lane->job;
  const gint64 outputs_time = g_get_monotonic_time ();
  GError *error = failure ? g_error_copy (failure) : NULL;

  if (!failure && clika_history_get_state (job->history))
    clika_state_keep (clika_history_get_state (job->history), request);
  lane->decoded = !failure && decode (lane, &error);
  if (!lane->decoded)
    clika_job_fail (job, error);
  clika_job_continue (job, lane,
                      (double) (g_get_monotonic_time () - outputs_time) / G_USEC_PER_SEC);
}

ClikaFrame
clika_piece_crop (const ClikaPiece *piece, const ClikaFrame *frame)
{
  ClikaFrame part = *frame;

  part.crop.x = (int) piece->to_frame.x0 + (frame->crop.width ? frame->crop.x : 0);
  part.crop.y = (int) piece->to_frame.y0 + (frame->crop.width ? frame->crop.y : 0);
  part.crop.width = piece->width;
  part.crop.height = piece->height;
  return part;
}

static gboolean
turn_upright (const ClikaCpuKernels *kernels, Item *item, const ClikaFrame *frame,
              ClikaFrame *upright, GError **error)
{
  const ClikaPiece *piece = item->piece;
  const gsize size = (gsize) 3 * piece->width * piece->height;

  if (size > item->pixels_size) {
    g_free (item->pixels);
    item->pixels = g_try_malloc (2 * size);
    item->pixels_size = item->pixels ? 2 * size : 0;
    if (!item->pixels)
      return CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory for a region of %dx%d", piece->width,
                         piece->height);
  }
  *upright = (ClikaFrame){CLIKA_PIXEL_RGB,    piece->width,   piece->height,
                          {3 * piece->width}, {item->pixels}, .full_range = TRUE};
  if (!clika_frame_warp_init (&item->warp, frame, &piece->to_frame, piece->width, piece->height,
                              error))
    return FALSE;
  /* A frame on a device is turned there, and the pixels only stand for the result. */
  if (!frame->device)
    kernels->warp->run (&item->warp, item->pixels);
  return TRUE;
}

ClikaFrameInput
clika_job_fit_input (const ClikaJob *job, const ClikaPiece *piece)
{
  return clika_picture_fit_input (&job->description->picture, piece->width, piece->height,
                                  job->regions != NULL);
}

/* The rows of YOLOX start with offsets from their cells, and not with boxes. */
static void
expect_rows (const ClikaLane *lane, ClikaPassedRows *passed)
{
  const ClikaDecoder *decoder = &lane->job->description->decoder;
  const gboolean reads_maps =
      decoder->given.prototypes >= 0 && decoder->layout != &clika_layout_yolox;

  passed->maps.output =
      reads_maps ? lane->job->output_names->names[decoder->given.prototypes] : NULL;
  passed->maps.row_axis = decoder->planes.channels_last ? 1 : 2;
  passed->maps.height = clika_decoder_has_fractions (decoder) ? 1 : (float) lane->input.height;
}

/* Lets the plan leave out the boxes that the decoder will not look at, and the items that fill its
 * batch up. */
static void
inform_plan (ClikaLane *lane)
{
  const ClikaJob *job = lane->job;
  const ClikaDecoder *decoder = &job->description->decoder;
  ClikaFrameSampling *samplings =
      clika_request_get_samplings (lane->request, job->description->picture.slot);

  for (guint i = 0; i < lane->batch; i++) {
    const Item *item = &lane->items[MIN (i, lane->n_items - 1)];

    samplings[i].repeats = i >= lane->n_items;
    samplings[i].warp = item->piece->turned && job->frame.device ? &item->warp : NULL;
    if (has_deciding_scores (job->description))
      samplings[i].interest = (ClikaFrameInterest){
          clika_model_get_output (clika_analyzer_get_model (job->analyzer), decoder->slots[0])
              ->name,
          decoder->layout->find_deciding_scores (decoder), decoder->threshold,
          lane->passed ? &lane->passed[i] : NULL};
    if (lane->passed)
      expect_rows (lane, &lane->passed[i]);
  }
}

static gboolean
feed (ClikaLane *lane, GError **error)
{
  const ClikaJob *job = lane->job;
  const ClikaPicture *picture = &job->description->picture;
  const ClikaContext *context = clika_model_get_context (lane->request->model);

  lane->input = clika_job_fit_input (job, lane->items[0].piece);
  for (guint i = 0; i < lane->n_items; i++) {
    Item *item = &lane->items[i];

    if (!item->piece->turned)
      lane->frames[i] = clika_piece_crop (item->piece, &job->frame);
    else if (!turn_upright (context->cpu_kernels, item, &job->frame, &lane->frames[i], error))
      return FALSE;
    clika_frame_get_mapping (&lane->frames[i], &lane->input, &item->mapping);
  }
  for (guint i = lane->n_items; i < lane->batch; i++)
    lane->frames[i] = lane->frames[i - 1];
  for (guint i = 0; lane->passed && i < lane->batch; i++)
    lane->passed[i].count = -1;

  if (clika_history_get_state (job->history))
    clika_state_feed (clika_history_get_state (job->history), lane->request);
  if (picture->clip.n_frames > 0)
    return clika_request_set_input (lane->request, picture->slot,
                                    clika_history_get_clip (job->history), error);
  if (!clika_request_set_frames (lane->request, picture->slot, &lane->input, lane->frames,
                                 lane->batch, error))
    return FALSE;
  inform_plan (lane);
  return TRUE;
}

gboolean
clika_lane_start (ClikaLane *lane)
{
  GError *error = NULL;

  if (!feed (lane, &error)) {
    clika_job_fail (lane->job, error);
    return FALSE;
  }
  clika_request_submit (lane->request, on_outputs, lane);
  return TRUE;
}

void
clika_lane_cancel (ClikaLane *lane)
{
  clika_request_cancel (lane->request);
}

float
clika_job_find_best_score (ClikaJob *job)
{
  if (!job)
    return -1;

  ClikaLane *lane = job->lanes[0];
  ClikaDecoder decoder = job->description->decoder;

  if (!lane->decoded || !decoder.layout || decoder.layout->yields != CLIKA_RESULTS_OBJECTS)
    return -1;
  decoder.scores_only = TRUE;
  decoder.threshold = 0;

  g_autoptr (ClikaResults) scores = decode_item (lane, &decoder, 0, NULL);
  return scores && clika_results_get_n_classes (scores) > 0
             ? clika_results_get_class (scores, 0)->score
             : -1;
}
