#include "engine/plan/sieve.h"

#include <math.h>
#include <string.h>

#include "engine/core/sort.h"
#include "engine/plan/band.h"

/* One for each picture. */
struct ClikaSieves {
  const ClikaAccelerator *accelerator;
  gint64 count;
  ClikaSieve *on_host, *on_device;
  float *pinned; /* CLIKA_SIEVE_WORDS for each, once somebody wants them */
  gboolean in_use;
};

typedef struct {
  gint32 number;
  const float *values;
} Row;

static const ClikaStorage *
get_destination (const ClikaStep *step)
{
  return step->node->outputs[0]->layout.storage;
}

/* It must fill an output that no step reads. */
static gboolean
can_defer (const ClikaPlan *plan, guint index)
{
  const ClikaStep *step = clika_plan_get_step (plan, index);
  if (step->node->kernel != plan->accelerator->download)
    return FALSE;

  const ClikaStorage *storage = get_destination (step);
  return storage->kind == CLIKA_STORAGE_OUTPUT && storage->first == storage->last &&
         clika_shape_equal (&storage->owner->shape, &step->node->inputs[0]->shape);
}

static gboolean
may_be_table (const ClikaValue *value)
{
  return value->shape.rank == 3 && value->type == CLIKA_TYPE_FLOAT32;
}

void
clika_plan_defer_downloads (ClikaPlan *plan)
{
  if (!plan->accelerator || plan->picture_slot < 0)
    return;
  for (guint i = 0; !plan->sieve && i < plan->steps->len; i++)
    if (can_defer (plan, i) && may_be_table (clika_plan_get_step (plan, i)->node->inputs[0]))
      plan->sieve = clika_plan_get_step (plan, i);

  for (guint i = 0; plan->sieve && i < plan->steps->len; i++) {
    ClikaStep *step = clika_plan_get_step (plan, i);

    step->is_deferred = can_defer (plan, i);
    if (step->is_deferred)
      step->node->inputs[0]->layout.storage->last = plan->steps->len;
    if (step == plan->sieve)
      step->label = "sieve";
  }
}

static gboolean
run_sieve (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaSieves *sieves = call->prepared;

  sieves->accelerator->sift_rows (call->queue, &call->inputs[0], sieves->on_device);
  return TRUE;
}

static const ClikaView *
get_source (const ClikaExecution *execution, const ClikaStep *step)
{
  return &execution->calls[step - clika_plan_get_step (execution->plan, 0)].inputs[0];
}

void
clika_sieves_free (ClikaExecution *execution)
{
  const ClikaDevice *device = execution->plan->devices[CLIKA_ON_ACCELERATOR];
  g_autofree ClikaSieves *sieves = g_steal_pointer (&execution->sieves);

  if (!sieves)
    return;
  if (sieves->pinned)
    sieves->accelerator->free_pinned (device, sieves->pinned);
  clika_device_free (device, NULL, sieves->on_device, sieves->count * sizeof (ClikaSieve));
  g_free (sieves->on_host);
}

gboolean
clika_sieves_bind (ClikaExecution *execution, GError **error)
{
  const ClikaPlan *plan = execution->plan;
  const ClikaValue *pictures = plan->graph->inputs->pdata[plan->picture_slot];
  const gint64 count = clika_dim_evaluate (pictures->shape.dims[0], execution->dim_values);

  clika_sieves_free (execution);
  ClikaSieves *sieves = execution->sieves = g_new (ClikaSieves, 1);
  *sieves = (ClikaSieves){plan->accelerator, count, .on_host = g_new (ClikaSieve, count)};
  sieves->on_device = clika_device_allocate (plan->devices[CLIKA_ON_ACCELERATOR], NULL,
                                             count * sizeof (ClikaSieve), error);

  for (guint i = 0; i < plan->steps->len; i++) {
    const ClikaStep *step = clika_plan_get_step (plan, i);

    if (!step->is_deferred)
      continue;
    execution->calls[i].prepared = sieves;
    execution->runs[i] =
        step == plan->sieve && get_source (execution, step)->shape[0] == count ? run_sieve : NULL;
  }
  return sieves->on_device != NULL;
}

static const char *
get_output_name (const ClikaPlan *plan, const ClikaStep *step)
{
  return plan->output_names[get_destination (step)->slot];
}

static gint64
get_row_length (const ClikaView *table, const ClikaScoreRange *scores)
{
  return table->shape[scores->axis];
}

/* The picture's interest, if the sieve can serve it. */
static const ClikaFrameInterest *
find_interest (const ClikaExecution *execution, const ClikaRun *run, gint64 image)
{
  const ClikaPlan *plan = execution->plan;
  const ClikaFrameInterest *interest = &clika_run_get_samplings (plan, run)[image].interest;
  const ClikaView *table = get_source (execution, plan->sieve);

  return interest->passed && table->shape[0] == execution->sieves->count &&
                 g_str_equal (interest->output, get_output_name (plan, plan->sieve)) &&
                 interest->scores.first + interest->scores.count <=
                     get_row_length (table, &interest->scores)
             ? interest
             : NULL;
}

static void
copy_bytes (const ClikaExecution *execution, gpointer to, gconstpointer from, gsize size,
            ClikaCopyKind kind)
{
  execution->plan->accelerator->copy (
      execution->queue, &(ClikaRowCopy){.to = to, .from = from, .width = size, .height = 1}, kind);
}

gboolean
clika_sieves_begin (ClikaExecution *execution, const ClikaRun *run, GError **error)
{
  const ClikaPlan *plan = execution->plan;
  ClikaSieves *sieves = execution->sieves;

  sieves->in_use = FALSE;
  for (gint64 image = 0; image < sieves->count; image++) {
    const ClikaFrameInterest *interest = find_interest (execution, run, image);

    sieves->on_host[image] = (ClikaSieve){0};
    if (!interest || clika_run_get_samplings (plan, run)[image].repeats)
      continue;
    if (!sieves->pinned && !(sieves->pinned = sieves->accelerator->allocate_pinned (
                                 plan->devices[CLIKA_ON_ACCELERATOR],
                                 sieves->count * CLIKA_SIEVE_WORDS * sizeof (float), error)))
      return FALSE;

    const gint64 words =
        1 + get_row_length (get_source (execution, plan->sieve), &interest->scores);
    sieves->on_host[image] = (ClikaSieve){
        interest->scores, interest->threshold, sieves->pinned + image * CLIKA_SIEVE_WORDS,
        .capacity = (gint32) MIN (CLIKA_SIEVE_WORDS / words, CLIKA_MOST_PASSED_ROWS)};
    sieves->in_use = TRUE;
  }
  copy_bytes (execution, sieves->on_device, sieves->on_host, sieves->count * sizeof (ClikaSieve),
              CLIKA_COPY_UPLOAD);
  return TRUE;
}

static int
compare_rows (gconstpointer first, gconstpointer second)
{
  return ((const Row *) first)->number - ((const Row *) second)->number;
}

/* Their order settles ties between scores. */
static void
hand_over (ClikaPassedRows *passed, const ClikaSieve *sieve, gint64 length)
{
  Row rows[CLIKA_MOST_PASSED_ROWS];

  passed->count = sieve->count;
  for (gint32 i = 0; i < sieve->count; i++) {
    memcpy (&rows[i].number, sieve->rows + i * (1 + length), sizeof rows[i].number);
    rows[i].values = sieve->rows + i * (1 + length) + 1;
  }
  clika_sort (rows, sieve->count, sizeof *rows, compare_rows);
  for (gint32 i = 0; i < sieve->count; i++) {
    passed->numbers[i] = rows[i].number;
    memcpy (passed->values + i * length, rows[i].values, length * sizeof (float));
  }
}

/* The rows of maps with @n_rows that the boxes cover, and their neighbours. */
static ClikaRowRange
find_band (const ClikaPassedRows *passed, gint64 length, gint64 n_rows)
{
  const float scale = (float) n_rows / passed->maps.height;
  float top = INFINITY, bottom = -INFINITY;

  for (const float *box = passed->values; box < passed->values + passed->count * length;
       box += length) {
    top = fminf (top, (box[1] - box[3] / 2) * scale - 2);
    bottom = fmaxf (bottom, (box[1] + box[3] / 2) * scale + 2);
  }
  return (ClikaRowRange){(gint64) CLAMP (top, 0.0f, (float) n_rows),
                         (gint64) CLAMP (bottom, 0.0f, (float) n_rows)};
}

/* Downloads one picture's part of an output, which is dense. */
static void
download_part (const ClikaExecution *execution, const ClikaRun *run, const ClikaStep *step,
               gint64 image)
{
  const ClikaView *source = get_source (execution, step);
  const ClikaFrameInterest *interest = find_interest (execution, run, image);
  const ClikaPassedRows *passed =
      interest && interest->passed->count >= 0 ? interest->passed : NULL;
  const gsize size = clika_view_count (source) / source->shape[0] * clika_type_size (source->type);
  gsize start = image * size;
  ClikaRowCopy copy = {.width = size, .height = 1};

  if (passed && step == execution->plan->sieve)
    return;
  if (passed && source->rank == 4 &&
      g_strcmp0 (passed->maps.output, get_output_name (execution->plan, step)) == 0) {
    const gint64 n_rows = source->shape[passed->maps.row_axis];
    const ClikaRowRange band = find_band (
        passed, get_row_length (get_source (execution, execution->plan->sieve), &interest->scores),
        n_rows);

    copy.height = passed->maps.row_axis == 1 ? 1 : source->shape[1];
    copy.to_pitch = copy.from_pitch = size / copy.height;
    copy.width = MAX (band.end - band.first, 0) * (copy.to_pitch / n_rows);
    start += band.first * (copy.to_pitch / n_rows);
  }
  copy.to = (char *) clika_tensor_get_data (run->outputs[get_destination (step)->slot]) + start;
  copy.from = (const char *) source->data + start;
  execution->plan->accelerator->copy (execution->queue, &copy, CLIKA_COPY_DOWNLOAD);
}

static void
download (const ClikaExecution *execution, const ClikaRun *run, const ClikaStep *step)
{
  const ClikaView *source = get_source (execution, step);
  ClikaTensor *output = run->outputs[get_destination (step)->slot];

  if (!execution->sieves->in_use || source->rank == 0 ||
      source->shape[0] != execution->sieves->count) {
    copy_bytes (execution, clika_tensor_get_data (output), source->data,
                clika_tensor_get_size (output), CLIKA_COPY_DOWNLOAD);
    return;
  }
  for (gint64 image = 0; image < source->shape[0]; image++)
    if (!clika_run_get_samplings (execution->plan, run)[image].repeats)
      download_part (execution, run, step, image);
}

static gboolean
collect_rows (ClikaExecution *execution, ClikaRun *run, GError **error)
{
  const ClikaSieves *sieves = execution->sieves;

  copy_bytes (execution, sieves->on_host, sieves->on_device, sieves->count * sizeof (ClikaSieve),
              CLIKA_COPY_DOWNLOAD);
  if (!sieves->accelerator->wait (execution->queue, &run->outcome, error))
    return FALSE;

  for (gint64 image = 0; !run->outcome.overflowed && image < sieves->count; image++) {
    const ClikaSieve *sieve = &sieves->on_host[image];
    if (!sieve->rows || sieve->count > sieve->capacity)
      continue;

    const gint64 length =
        get_row_length (get_source (execution, execution->plan->sieve), &sieve->scores);
    hand_over (find_interest (execution, run, image)->passed, sieve, length);
    run->outcome.traffic.downloaded += sieve->count * (1 + length) * sizeof (float);
  }
  return TRUE;
}

gboolean
clika_sieves_deliver (ClikaExecution *execution, ClikaRun *run, GError **error)
{
  if (execution->sieves->in_use && !collect_rows (execution, run, error))
    return FALSE;
  for (guint i = 0; i < execution->plan->steps->len; i++)
    if (clika_plan_get_step (execution->plan, i)->is_deferred)
      download (execution, run, clika_plan_get_step (execution->plan, i));
  return TRUE;
}
