/* The family's table. */
#include "kernels/cpu/attention/head.h"

static const ClikaAttentionKernels *
choose (const ClikaAttention *attention)
{
  /* A block has a lane for each query. */
  return attention->n_queries * 4 <= VEC_LANES ? &clika_attention_by_rows
                                               : &clika_attention_by_blocks;
}

static size_t
scratch_size (const ClikaAttention *attention, int team_size)
{
  return choose (attention)->scratch_size (attention, team_size);
}

static void
run (const ClikaAttention *attention, void *scratch, ClikaTeam *team)
{
  choose (attention)->run (attention, scratch, team);
}

const ClikaAttentionKernels CLIKA_PER_SET (clika_attention_kernels) = {scratch_size, run};
