/* Cutting a frame into overlapping tiles, and making one list of the objects found in them. */
#include <math.h>

#include "engine/analyze/job.h"
#include "engine/core/error.h"
#include "engine/core/sort.h"
#include "engine/tasks/box-index.h"

/* The share of a tile that its neighbour has too. An object should be whole in one of them; a map
 * only needs some context at the seam. */
#define OBJECT_OVERLAP 0.2
#define MAP_OVERLAP 0.1
#define MAX_TILES 4096

/* A box that ends within this share of a tile from its inner edge was probably cut by it: a
 * detector's boxes stop a little short of the edge. */
#define EDGE_SHARE 0.04f
/* Two sightings are of one object if they overlap by this much; or if one was cut and this much of
 * it is in the other; or if both were cut and the smaller has a smaller share in the other. */
#define SAME_OVERLAP 0.5f
#define SAME_SHARE 0.5f
#define JOINING_SHARE 0.15f

typedef struct {
  int count;
  double size, step;
} Cuts;

/* With a negative @count, as many as it takes at @native pixels each. */
static Cuts
plan_cuts (int length, int count, int native, double overlap)
{
  const double size =
      count < 0 ? MIN (native, length) : round (length / (count - overlap * (count - 1)));

  if (count < 0)
    count = (int) MIN (ceil ((length - size) / (size * (1 - overlap))) + 1, MAX_TILES + 1);
  return (Cuts){count, MAX (size, 1), count > 1 ? (length - MAX (size, 1)) / (count - 1) : 0};
}

gboolean
clika_tiles_cut (ClikaJob *job, GError **error)
{
  const ClikaSetting *tiles = clika_description_get_tiles (job->description);
  const ClikaFrameInput *input = &job->description->picture.input;
  const gboolean finds_objects = job->description->decoder.layout->yields == CLIKA_RESULTS_OBJECTS;
  const double overlap = finds_objects ? OBJECT_OVERLAP : MAP_OVERLAP;
  const Cuts across = plan_cuts (job->width, tiles->width, input->width, overlap);
  const Cuts down = plan_cuts (job->height, tiles->height, input->height, overlap);

  if (across.count * down.count > MAX_TILES)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "a frame of %dx%d needs more than %d tiles of %dx%d",
                       job->width, job->height, MAX_TILES, input->width, input->height);
  for (int row = 0; row < down.count; row++)
    for (int column = 0; column < across.count; column++)
      clika_job_add_piece (job, (ClikaBox){(float) round (column * across.step),
                                           (float) round (row * down.step), (float) across.size,
                                           (float) down.size});
  /* For the objects that are too large for a tile. */
  if (finds_objects && job->pieces->len > 1)
    clika_job_add_piece (job, (ClikaBox){0, 0, (float) job->width, (float) job->height});
  return TRUE;
}

typedef struct {
  const ClikaObject *object;
  const ClikaPiece *piece;
  ClikaBox box; /* in the frame */
  gboolean cut, grown;
} Sighting;

static gboolean
is_cut (float start, float length, float offset, int tile, int frame)
{
  const float reach = MAX (EDGE_SHARE * (float) tile, 1.0f);

  return (offset > 0 && start < reach) ||
         (offset + (float) tile < (float) frame && start + length > (float) tile - reach);
}

static void
gather_sightings (const ClikaJob *job, GArray *sightings)
{
  g_array_set_size (sightings, 0);
  for (guint i = 0; i < job->pieces->len; i++) {
    const ClikaPiece *piece = clika_job_get_piece (job, i);
    const float x = piece->to_frame.x0, y = piece->to_frame.y0;

    for (guint k = 0; k < clika_results_get_n_objects (piece->results); k++) {
      const ClikaObject *object = clika_results_get_object (piece->results, k);
      const ClikaBox *box = &object->box;
      const Sighting sighting = {object,
                                 piece,
                                 {box->x + x, box->y + y, box->width, box->height},
                                 is_cut (box->x, box->width, x, piece->width, job->width) ||
                                     is_cut (box->y, box->height, y, piece->height, job->height),
                                 FALSE};

      g_array_append_val (sightings, sighting);
    }
  }
}

static int
compare_scores (gconstpointer a, gconstpointer b)
{
  const Sighting *first = a, *second = b;

  if (first->object->category.score != second->object->category.score)
    return first->object->category.score > second->object->category.score ? -1 : 1;
  return first->piece != second->piece ? (int) (first->piece - second->piece)
                                       : (int) (first->object - second->object);
}

static int
compare_whole_first (gconstpointer a, gconstpointer b)
{
  const int order = ((const Sighting *) a)->cut - ((const Sighting *) b)->cut;

  return order ? order : compare_scores (a, b);
}

typedef struct {
  const Sighting *sighting, *kept;
} Comparison;

static gboolean
is_same_object (gsize number, gconstpointer data)
{
  const Sighting *next = ((const Comparison *) data)->sighting,
                 *kept = &((const Comparison *) data)->kept[number];
  const float shared = clika_box_shared_area (&next->box, &kept->box),
              area = clika_box_area (&next->box);

  if (!kept->object || next->piece == kept->piece ||
      next->object->category.index != kept->object->category.index)
    return FALSE;
  if (kept->cut)
    return shared > JOINING_SHARE * MIN (area, clika_box_area (&kept->box));
  return next->cut ? shared > SAME_SHARE * area
                   : clika_boxes_overlap (&next->box, &kept->box, SAME_OVERLAP);
}

static ClikaBox
unite (const ClikaBox *a, const ClikaBox *b)
{
  const float x = MIN (a->x, b->x), y = MIN (a->y, b->y);

  return (ClikaBox){x, y, MAX (a->x + a->width, b->x + b->width) - x,
                    MAX (a->y + a->height, b->y + b->height) - y};
}

/* Leaves each object once, at the start of @sightings, and returns how many there are. The parts
 * of one that no piece saw whole are joined, in a new place, since the index only grows. */
static guint
keep_distinct (Sighting *sightings, guint count, ClikaBoxIndex *index)
{
  guint n_kept = 0;

  for (guint i = 0; i < count; i++) {
    Sighting sighting = sightings[i];
    const gssize same = clika_box_index_find (index, &sighting.box, is_same_object,
                                              &(Comparison){&sighting, sightings});

    if (same >= 0 && !sightings[same].cut)
      continue;
    if (same >= 0) {
      const ClikaBox both = unite (&sighting.box, &sightings[same].box);

      sighting = sightings[same];
      sighting.box = both;
      sighting.grown = TRUE;
      sightings[same].object = NULL;
    }
    sightings[index->n_boxes] = sighting;
    clika_box_index_add (index, &sighting.box);
  }
  for (gsize i = 0; i < index->n_boxes; i++)
    if (sightings[i].object)
      sightings[n_kept++] = sightings[i];
  return n_kept;
}

void
clika_tiles_join_objects (ClikaJob *job, ClikaResults *results)
{
  if (!job->working[0]) {
    job->working[0] = g_array_new (FALSE, FALSE, sizeof (Sighting));
    job->working[1] = g_array_new (FALSE, FALSE, sizeof (ClikaBoxBlock));
  }
  GArray *all = job->working[0], *blocks = job->working[1];
  gather_sightings (job, all);
  g_array_set_size (blocks, clika_box_index_count_blocks (all->len));

  Sighting *sightings = (Sighting *) all->data;
  ClikaBoxIndex index =
      clika_box_index_new ((ClikaBoxBlock *) blocks->data, (float) job->width, (float) job->height);
  clika_sort (sightings, all->len, sizeof *sightings, compare_whole_first);
  const guint count = keep_distinct (sightings, all->len, &index);
  clika_sort (sightings, count, sizeof *sightings, compare_scores);

  clika_results_hold_labels (results, job->description->decoder.labels);
  for (guint i = 0; i < job->pieces->len; i++) {
    clika_results_hold (results, clika_job_get_piece (job, i)->results);
    clika_results_add_flags (results,
                             clika_results_get_flags (clika_job_get_piece (job, i)->results));
  }
  for (guint i = 0; i < MIN (count, job->description->decoder.top); i++) {
    const ClikaAffine *shift = &sightings[i].piece->to_frame;
    const ClikaBox *box = &sightings[i].box;
    ClikaObject object = *sightings[i].object;

    if (sightings[i].grown)
      object.box = (ClikaBox){box->x - shift->x0, box->y - shift->y0, box->width, box->height};
    clika_results_add_object (results, &object, shift);
  }
}
