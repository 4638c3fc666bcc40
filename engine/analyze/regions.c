/* Second stages: a piece for each earlier object of the labels that "regions" names. */
#include <math.h>

#include "engine/analyze/history.h"
#include "engine/tasks/grid.h"

/* A turned region with a longer side is sampled more coarsely. */
#define MAX_TURNED_SIDE 4096.0f
/* A line of text that is this much higher than wide is read from the top down. */
#define UPRIGHT_LINE 1.5f
#define FACE_SIDE 112.0f

/* Where ArcFace and SFace have the eyes, the nose and the corners of the mouth, in a square of
 * FACE_SIDE pixels whose centres are whole numbers. */
static const ClikaPoint usual_face[CLIKA_FACE_LANDMARKS] = {{38.2946f, 51.6963f},
                                                            {73.5318f, 51.5014f},
                                                            {56.0252f, 71.7366f},
                                                            {41.5493f, 92.3655f},
                                                            {70.7299f, 92.2041f}};

static guint
count_earlier (const ClikaJob *job)
{
  return job->earlier ? clika_results_get_n_objects (job->earlier) : 0;
}

gboolean
clika_regions_are_tracked (ClikaJob *job)
{
  if (clika_description_get (job->description, CLIKA_KEY_REFRESH)->number == 0)
    return FALSE;
  for (guint i = 0; i < count_earlier (job); i++) {
    const ClikaObject *object = clika_results_get_object (job->earlier, i);

    if (object->track && clika_label_filter_passes (job->regions, &object->category))
      return TRUE;
  }
  return FALSE;
}

/* @along is where one pixel to the right in the piece leads, and @centre lies at @anchor of it. */
static void
turn (ClikaPiece *piece, ClikaPoint along, ClikaPoint anchor, ClikaPoint centre)
{
  piece->turned = TRUE;
  piece->to_frame = (ClikaAffine){.xx = along.x,
                                  .xy = -along.y,
                                  .x0 = centre.x - along.x * anchor.x + along.y * anchor.y,
                                  .yx = along.y,
                                  .yy = along.x,
                                  .y0 = centre.y - along.y * anchor.x - along.x * anchor.y};
}

static void
follow_angle (const ClikaJob *job, ClikaPiece *piece, const ClikaObject *object)
{
  const ClikaSetting *margin = clika_description_get (job->description, CLIKA_KEY_MARGIN);
  const ClikaBox *box = &object->unturned;
  const gboolean downwards = job->description->decoder.layout == &clika_layout_ctc &&
                             box->height >= UPRIGHT_LINE * box->width;
  const float angle = object->angle + (downwards ? (float) G_PI_2 : 0);
  const float widening = 1 + 2 * (margin ? margin->number : 0);
  const float longer = MAX (box->width, box->height) * widening,
              step = MAX (longer / MAX_TURNED_SIDE, 1.0f);

  if (fabsf (angle) * longer < 0.5f || !isfinite (longer))
    return;
  piece->width =
      (int) MAX (roundf ((downwards ? box->height : box->width) * widening / step), 1.0f);
  piece->height =
      (int) MAX (roundf ((downwards ? box->width : box->height) * widening / step), 1.0f);
  turn (piece, (ClikaPoint){step * cosf (angle), step * sinf (angle)},
        (ClikaPoint){(float) piece->width / 2, (float) piece->height / 2},
        (ClikaPoint){box->x + box->width / 2, box->y + box->height / 2});
}

/* The turn, scale and shift that bring the landmarks closest to the usual ones, by least squares.
 */
static void
follow_face (const ClikaJob *job, ClikaPiece *piece, const ClikaKeypoint *landmarks)
{
  const int side = job->description->picture.input.height;
  const float zoom = (float) side / FACE_SIDE;
  ClikaPoint centre = {0, 0}, anchor = {0, 0}, along = {0, 0};
  float spread = 0;

  for (int i = 0; i < CLIKA_FACE_LANDMARKS; i++) {
    centre.x += (landmarks[i].x + 0.5f) / CLIKA_FACE_LANDMARKS;
    centre.y += (landmarks[i].y + 0.5f) / CLIKA_FACE_LANDMARKS;
    anchor.x += (usual_face[i].x + 0.5f) / CLIKA_FACE_LANDMARKS;
    anchor.y += (usual_face[i].y + 0.5f) / CLIKA_FACE_LANDMARKS;
  }
  for (int i = 0; i < CLIKA_FACE_LANDMARKS; i++) {
    const ClikaPoint seen = {landmarks[i].x + 0.5f - centre.x, landmarks[i].y + 0.5f - centre.y};
    const ClikaPoint usual = {usual_face[i].x + 0.5f - anchor.x, usual_face[i].y + 0.5f - anchor.y};

    along.x += seen.x * usual.x + seen.y * usual.y;
    along.y += seen.y * usual.x - seen.x * usual.y;
    spread += seen.x * seen.x + seen.y * seen.y;
  }

  const float scale = spread / (along.x * along.x + along.y * along.y) / zoom;
  if (!isnormal (scale))
    return;
  piece->width = piece->height = side;
  turn (piece, (ClikaPoint){along.x * scale, along.y * scale},
        (ClikaPoint){anchor.x * zoom, anchor.y * zoom}, centre);
}

/* Upright boxes that were found in a turned piece would not be upright in the frame. */
static void
align (const ClikaJob *job, ClikaPiece *piece, const ClikaObject *object)
{
  const guint how = clika_description_get (job->description, CLIKA_KEY_ALIGN)->choice;

  if (how == CLIKA_ALIGN_NONE || clika_description_gives_places (job->description))
    return;
  if (how == CLIKA_ALIGN_FACE && object->n_keypoints == CLIKA_FACE_LANDMARKS)
    follow_face (job, piece, object->keypoints);
  else if (object->oriented)
    follow_angle (job, piece, object);
}

/* What was found in a piece of another size is stretched over this one. */
static void
recall (ClikaJob *job, ClikaPiece *piece, const ClikaObject *object)
{
  ClikaResults *findings = clika_history_recall (job->history, object);

  if (!findings)
    return;
  piece->results = clika_results_ref (findings);
  piece->remembered = TRUE;
  piece->to_frame.xx *= (float) piece->width / (float) clika_results_get_width (findings);
  piece->to_frame.yy *= (float) piece->height / (float) clika_results_get_height (findings);
}

void
clika_regions_cut (ClikaJob *job)
{
  for (guint i = 0; i < count_earlier (job); i++) {
    const ClikaObject *object = clika_results_get_object (job->earlier, i);
    if (!clika_label_filter_passes (job->regions, &object->category))
      continue;

    /* A filtered box lags behind a sudden move, and a detector would miss what it leaves out. */
    const gboolean as_seen =
        object->seen.width > 0 && clika_description_gives_places (job->description);
    ClikaPiece *piece = clika_job_add_piece (job, as_seen ? object->seen : object->box);
    piece->object = object->id;
    align (job, piece, object);
    if (job->history && object->track)
      recall (job, piece, object);
  }
}

/* Where there is no region, there is nothing in one either, provided that they were looked for. */
static void
vouch_for_labels (ClikaJob *job, ClikaResults *results)
{
  const gboolean covered = !clika_label_filter_find_uncovered (job->regions, results);

  /* A tracker may yet stand in for both models. */
  if (!covered && job->pieces->len == 0 &&
      clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED)
    return;
  clika_results_hold_labels (results, job->description->decoder.labels);
  if (!covered)
    clika_results_add_flags (results, CLIKA_RESULTS_INCOMPLETE);
}

void
clika_regions_join (ClikaJob *job, ClikaResults *results)
{
  const ClikaDecoder *decoder = &job->description->decoder;

  if (decoder->layout && decoder->layout->yields == CLIKA_RESULTS_OBJECTS)
    vouch_for_labels (job, results);

  for (guint i = 0; i < job->pieces->len; i++) {
    const ClikaPiece *piece = clika_job_get_piece (job, i);
    const int index = clika_results_find_object (results, piece->object);
    if (index < 0)
      continue;

    const ClikaObject *object = clika_results_get_object (results, index);
    if (job->history && object->track && !piece->remembered)
      clika_history_remember (job->history, object, piece->results);
    clika_results_add_findings (results, index, piece->results, &piece->to_frame);
  }
}
