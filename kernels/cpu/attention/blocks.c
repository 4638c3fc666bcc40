/* Attention for many queries. Each batch of keys is weighed against its own largest score, and
 * merged into the block's sums by how that compares with the largest so far. */
#include <math.h>

#include "kernels/cpu/attention/block.h"
#include "kernels/cpu/block.h"
#include "kernels/cpu/convolution/int16.h"
#include "kernels/cpu/subnormals.h"

/* Multiplications below which waking the team costs more than it saves. */
#define MIN_SHARED_WORK 400000
/* With less, rounding the keys and values takes longer than it saves. */
#define MIN_INT16_DEPTH 16
#define MIN_INT16_QUERIES 64
#define MAX_ARITHMETICS 2
/* Batches are evened out to a multiple of this. */
#define KEY_GRANULE 30

/* At the start of a member's scratch: for each arithmetic, the head whose keys it holds. */
typedef struct {
  _Alignas(CACHE_LINE) ptrdiff_t key_heads[MAX_ARITHMETICS];
} Holdings;

typedef struct {
  const ClikaAttention *attention;
  const Arithmetic *arithmetics[MAX_ARITHMETICS]; /* the first that is precise enough is taken */
  size_t own_sizes[MAX_ARITHMETICS];
  int n_arithmetics;
  ptrdiff_t block_queries, n_blocks;
  char *scratch;
  size_t member_size;
} Job;

typedef struct {
  Holdings *holdings;
  Block block;
  char *owns[MAX_ARITHMETICS];
} Member;

static ptrdiff_t
count_panel_rows (const ClikaAttention *attention)
{
  return clika_max (BATCH_KEYS, attention->value_depth);
}

static Member
lay_out_member (const Job *job, Carver *carver)
{
  const ClikaAttention *attention = job->attention;
  const size_t row_size = job->block_queries * sizeof (float);
  Member member = {.block.attention = attention};

  member.block.panel_rows = carve (carver, count_panel_rows (attention), sizeof (ptrdiff_t));
  /* One more row, for pairing an odd number of them. */
  member.block.queries = carve (carver, attention->depth + 1, row_size);
  member.block.scores = carve (carver, BATCH_KEYS + 1, row_size);
  member.block.sums = carve (carver, attention->value_depth, row_size);
  member.block.batch_sums = carve (carver, attention->value_depth, row_size);
  for (int i = 0; i < job->n_arithmetics; i++)
    member.owns[i] = carve (carver, 1, job->own_sizes[i]);
  return member;
}

static Job
lay_out (const ClikaAttention *attention)
{
  Job job = {.attention = attention};
  Carver carver = {NULL, sizeof (Holdings)};

  if (attention->allows_int16 && cpu_is_faster_in_int16 () && attention->depth >= MIN_INT16_DEPTH &&
      attention->depth <= INT16_MAX_DEPTH && attention->n_queries >= MIN_INT16_QUERIES)
    job.arithmetics[job.n_arithmetics++] = &clika_attention_in_int16;
  job.arithmetics[job.n_arithmetics++] = &clika_attention_in_float;
  for (int i = 0; i < job.n_arithmetics; i++)
    job.own_sizes[i] = job.arithmetics[i]->lay_out (attention, NULL);
  job.block_queries = (ptrdiff_t) job.arithmetics[0]->n_vectors * VEC_LANES;
  job.n_blocks = clika_ceil_div (attention->n_queries, job.block_queries);
  lay_out_member (&job, &carver);
  job.member_size = carver.size;
  return job;
}

static size_t
scratch_size (const ClikaAttention *attention, int team_size)
{
  return team_size * lay_out (attention).member_size;
}

static void
load_queries (const Block *block)
{
  const ClikaAttention *attention = block->attention;
  ptrdiff_t stride = attention->queries.row_stride;
  float scale = attention->scale;
  PanelSource source = {block->head.queries + block->first_query * stride,
                        block->n_queries,
                        attention->depth,
                        stride,
                        1,
                        NULL};

  clika_panel_pack (&source, 1, (float *) block->queries);
  for (Vec *query = block->queries, *end = query + attention->depth * block->n_vectors; query < end;
       query++)
    *query *= scale;
}

/* The mask is read across its rows, which the processor's own prefetcher does not follow. */
VEC_INLINE void
fetch_mask (const Block *block, KeyRange keys)
{
  const ClikaAttention *attention = block->attention;
  const ptrdiff_t stride = attention->mask.row_stride;

  if (!block->head.mask || stride == 0 || attention->mask_key_stride != 1)
    return;
  for (ptrdiff_t query = 0; query < block->n_queries; query++)
    for (ptrdiff_t key = keys.first; key < keys.end; key += CACHE_LINE / sizeof (float))
      __builtin_prefetch (block->head.mask + (block->first_query + query) * stride + key, 0, 2);
}

static void
add_mask (const Block *block, KeyRange keys)
{
  const ClikaAttention *attention = block->attention;
  ptrdiff_t query_stride = attention->mask.row_stride, key_stride = attention->mask_key_stride,
            width = block->n_vectors;
  PanelSource source = {block->head.mask + block->first_query * query_stride +
                            keys.first * key_stride,
                        block->n_queries,
                        keys.end - keys.first,
                        query_stride,
                        key_stride,
                        NULL};

  /* Padding is masked for all queries alike, and leaves most keys alone. */
  for (ptrdiff_t key = 0; query_stride == 0 && key < source.n_terms; key++)
    for (ptrdiff_t v = 0; source.data[key * key_stride] != 0 && v < width; v++)
      block->scores[key * width + v] += source.data[key * key_stride];

  for (ptrdiff_t v = 0; query_stride != 0 && v < width; v++) {
    Vec square[VEC_LANES];

    for (ptrdiff_t key = 0; key < source.n_terms; key += VEC_LANES) {
      if (key == 0 || key_stride != 0)
        clika_panel_load_square (&source, key, v * VEC_LANES, square);
      for (int i = 0; i < vec_count (source.n_terms - key); i++)
        block->scores[(key + i) * width + v] += square[i];
    }
  }
}

static void
hide_unseen (const Block *block, KeyRange keys)
{
  const ClikaAttention *attention = block->attention;
  const ptrdiff_t n_lanes = (ptrdiff_t) block->n_vectors * VEC_LANES;
  KeyRange seen_by_all = {
      find_seen_keys (attention, block->first_query + block->n_queries - 1).first,
      find_seen_keys (attention, block->first_query).end};

  if (keys.first >= seen_by_all.first && keys.end <= seen_by_all.end)
    return;
  for (ptrdiff_t key = keys.first; key < keys.end; key++) {
    /* The lanes that see it, around the one whose query stands at it. */
    ptrdiff_t lane = key - attention->position - block->first_query;
    int first = attention->after < 0 ? 0 : (int) clamp (lane - attention->after, 0, n_lanes);
    int last =
        (int) (attention->before < 0 ? n_lanes : clamp (lane + attention->before, -1, n_lanes));
    Vec *scores = block->scores + (key - keys.first) * block->n_vectors;

    for (int v = 0; v < block->n_vectors; v++) {
      VecInt lanes = vec_lane_numbers () + v * VEC_LANES;

      scores[v] = vec_select ((lanes >= first) & (lanes <= last), scores[v], vec_splat (-INFINITY));
    }
  }
}

VEC_INLINE void
find_peaks_of_width (const Vec *scores, ptrdiff_t n_keys, int width, Vec *peaks)
{
  Vec early[BLOCK_VECTORS], late[BLOCK_VECTORS];

  for (int v = 0; v < BLOCK_VECTORS; v++)
    early[v] = late[v] = vec_splat (LEAST_PEAK);
  for (ptrdiff_t first = 0, last = n_keys - 1; first <= last; first++, last--) {
    VEC_UNROLL
    for (int v = 0; v < width; v++) {
      early[v] = vec_max (scores[first * width + v], early[v]);
      late[v] = vec_max (scores[last * width + v], late[v]);
    }
  }
  for (int v = 0; v < width; v++)
    peaks[v] = vec_max (early[v], late[v]);
}

static void
find_peaks (const Block *block, ptrdiff_t n_keys, Vec *peaks)
{
  if (block->n_vectors == INT16_PANEL_VECTORS)
    find_peaks_of_width (block->scores, n_keys, INT16_PANEL_VECTORS, peaks);
  else
    find_peaks_of_width (block->scores, n_keys, (int) clika_min (block->n_vectors, BLOCK_VECTORS),
                         peaks);
}

/* The softmax of the keys so far. */
typedef struct {
  Vec peaks[BLOCK_VECTORS], totals[BLOCK_VECTORS];
} Softmax;

static void
merge_batch (const Block *block, const Softmax *batch, Softmax *all)
{
  ptrdiff_t width = block->n_vectors, count = block->attention->value_depth * width;
  Vec *sums = block->sums, *batch_sums = block->batch_sums;

  for (ptrdiff_t v = 0; v < width; v++) {
    Vec peak = vec_max (all->peaks[v], batch->peaks[v]);
    Vec old_share = vec_exp (all->peaks[v] - peak), new_share = vec_exp (batch->peaks[v] - peak);

    all->peaks[v] = peak;
    all->totals[v] = vec_fma (all->totals[v], old_share, batch->totals[v] * new_share);
    for (ptrdiff_t i = v; i < count; i += width)
      sums[i] = vec_fma (sums[i], old_share, batch_sums[i] * new_share);
  }
}

static void
store_outputs (const Block *block, const Softmax *all)
{
  const ClikaAttention *attention = block->attention;
  ptrdiff_t width = block->n_vectors, stride = attention->output.row_stride;

  for (ptrdiff_t v = 0; v < width; v++) {
    Vec factor = invert_totals (attention, all->totals[v]);

    for (ptrdiff_t i = v; i < attention->value_depth * width; i += width)
      block->sums[i] *= factor;
  }
  block_copy_floats ((ClikaBlock){block->head.output + block->first_query * stride, stride, 1},
                     (ClikaBlock){block->sums, 1, width * VEC_LANES}, block->n_queries,
                     attention->value_depth);
}

static void
attend (const Block *block, const Arithmetic *arithmetic)
{
  const ClikaAttention *attention = block->attention;
  ptrdiff_t first =
      find_seen_keys (attention, block->first_query).first / block->batch_keys * block->batch_keys;
  ptrdiff_t end = find_seen_keys (attention, block->first_query + block->n_queries - 1).end;
  Softmax all = {0}, batch;

  for (int v = 0; v < BLOCK_VECTORS; v++)
    all.peaks[v] = vec_splat (LEAST_PEAK);
  memset (block->sums, 0, attention->value_depth * block->n_vectors * sizeof (Vec));
  for (; first < end; first += block->batch_keys) {
    KeyRange keys = {first, clika_min (first + block->batch_keys, attention->n_keys)};

    fetch_mask (block, keys);
    arithmetic->score (block, keys);
    for (ptrdiff_t i = 0; attention->cap > 0 && i < (keys.end - first) * block->n_vectors; i++)
      block->scores[i] = cap_scores (block->scores[i], attention->cap);
    if (block->head.mask)
      add_mask (block, keys);
    hide_unseen (block, keys);
    find_peaks (block, keys.end - first, batch.peaks);
    arithmetic->mix (block, keys, batch.peaks, batch.totals);
    merge_batch (block, &batch, &all);
  }
  store_outputs (block, &all);
}

static Member
find_member (const Job *job, int member)
{
  char *memory = job->scratch + member * job->member_size;
  Holdings *holdings = (Holdings *) memory;
  Member found = lay_out_member (job, &(Carver){(char *) (holdings + 1), 0});

  found.holdings = holdings;
  return found;
}

/* A member's tasks are mostly neighbours, so it takes each head once. */
static void
run_block (const void *args, ptrdiff_t task, int member_index)
{
  const Job *job = args;
  const ClikaAttention *attention = job->attention;
  Member member = find_member (job, member_index);
  Block *block = &member.block;
  ptrdiff_t key_head = task / job->n_blocks / (attention->n_heads / attention->n_key_heads);
  ptrdiff_t n_keys = clika_max (attention->n_keys, 1);

  block->head = find_head (attention, task / job->n_blocks);
  block->first_query = task % job->n_blocks * job->block_queries;
  block->n_queries = clika_min (job->block_queries, attention->n_queries - block->first_query);
  block->n_vectors = (int) clika_ceil_div (block->n_queries, VEC_LANES);
  block->batch_keys =
      round_up (clika_ceil_div (n_keys, clika_ceil_div (n_keys, BATCH_KEYS)), KEY_GRANULE);
  fill_sequence (block->panel_rows, count_panel_rows (attention), 0,
                 (ptrdiff_t) block->n_vectors * VEC_LANES);
  load_queries (block);

  ClikaFloatMode mode = clika_flush_subnormals ();
  for (int i = 0; i < job->n_arithmetics; i++) {
    block->own = member.owns[i];
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only measuring has no scratch */
    if (member.holdings->key_heads[i] < 0)
      job->arithmetics[i]->lay_out (attention, block->own);
    if (member.holdings->key_heads[i] != key_head)
      job->arithmetics[i]->take_head (block);
    member.holdings->key_heads[i] = key_head;
    if (job->arithmetics[i]->take_queries (block)) {
      attend (block, job->arithmetics[i]);
      break;
    }
  }
  clika_set_float_mode (mode);
}

static void
run (const ClikaAttention *attention, void *scratch, ClikaTeam *team)
{
  Job job = lay_out (attention);
  ptrdiff_t n_heads = attention->batch * attention->n_heads;
  double work = (double) (n_heads * attention->n_queries) *
                (double) (attention->n_keys * (attention->depth + attention->value_depth));

  job.scratch = scratch;
  for (int member = 0; member < team->size; member++)
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only measuring has no scratch */
    *find_member (&job, member).holdings = (Holdings){{-1, -1}};
  if (team->size > 1 && work >= MIN_SHARED_WORK)
    team->run (team, run_block, &job, n_heads * job.n_blocks);
  else
    for (ptrdiff_t task = 0; task < n_heads * job.n_blocks; task++)
      run_block (&job, task, 0);
}

const ClikaAttentionKernels clika_attention_by_blocks = {scratch_size, run};
