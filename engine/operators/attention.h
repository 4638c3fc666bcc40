/* clika.Attention: softmax (scale * Q K' + mask) V for each head, which every attention operator
 * and every spelled-out attention becomes. clika.AttentionScores takes the same operands, and gives
 * the matrix between the two products. */
#pragma once

#include "engine/operators/builder.h"

enum {
  CLIKA_ATTENTION_QUERIES, /* [batch, heads, queries, depth] */
  CLIKA_ATTENTION_KEYS,    /* [batch, key heads, keys, depth]; a key head serves a run of heads */
  CLIKA_ATTENTION_VALUES,  /* [batch, key heads, keys, value depth] */
  /* The rest are optional. */
  CLIKA_ATTENTION_MASK,    /* broadcasts to the scores, and is added to them */
  CLIKA_ATTENTION_LENGTHS, /* int64 [batch]: the keys after that many are padding */
  CLIKA_ATTENTION_SHIFTS,  /* int64 [batch]: added to the queries' positions */
  CLIKA_ATTENTION_OFFSET,  /* a known scalar: added to them too */
  CLIKA_ATTENTION_N_INPUTS,
};

/* How far clika.AttentionScores goes. The numbers are those of ONNX. */
typedef enum {
  CLIKA_SCORES_SCALED,
  CLIKA_SCORES_CAPPED,
  CLIKA_SCORES_MASKED,
  CLIKA_SCORES_NORMALIZED,
} ClikaScoresStage;

typedef struct {
  float scale;
  float cap; /* if positive, a scaled score s becomes cap * tanh (s / cap) */
  /* How many keys a query sees on either side of its own position; negative for all. */
  gint64 before, after;
  gboolean zero_when_blind; /* a query that sees no key gives zeros, and not NaN */
  ClikaDim offset;
  ClikaScoresStage stage;
} ClikaAttentionParams;

/* Where query 0 of an item of the batch stands among the keys, and how many keys that item has. */
gint64 clika_attention_get_position (const ClikaCall *call, gint64 item);
gint64 clika_attention_get_length (const ClikaCall *call, gint64 item);
/* In the shape of the scores. It has no data if there is none. */
ClikaView clika_attention_get_mask (const ClikaCall *call);

/* For the operators that are defined by these. */

typedef struct {
  ClikaValue *inputs[CLIKA_ATTENTION_N_INPUTS];
  ClikaAttentionParams params; /* its offset stands for that input; a scale of 0 is the usual one */
} ClikaAttentionSpec;

/* Sees all keys. */
#define CLIKA_ATTENTION_SPEC_INIT                                   \
  {                                                                 \
    .params = {.before = -1, .after = -1, .zero_when_blind = TRUE } \
  }

ClikaValue *clika_build_attention (ClikaBuilder *builder, const ClikaAttentionSpec *spec);
ClikaValue *clika_build_attention_scores (ClikaBuilder *builder, const ClikaAttentionSpec *spec);

/* Puts inputs @first and @first + 1 of the node being replaced, if it has them, before the keys and
 * values, and makes those its outputs 1 and 2. */
gboolean clika_attention_add_past (ClikaBuilder *builder, ClikaAttentionSpec *spec, guint first,
                                   GError **error);

/* Reads a positive attribute that counts heads. */
gboolean clika_rule_heads (ClikaNode *node, const char *name, gint64 *heads, GError **error);

/* From [batch, tokens, heads * depth] to [batch, heads, tokens, depth], and back. */
ClikaValue *clika_build_split_heads (ClikaBuilder *builder, ClikaValue *value, gint64 heads);
ClikaValue *clika_build_join_heads (ClikaBuilder *builder, ClikaValue *value);

/* What adds 0 where the bool @sees holds, and @fill elsewhere. */
ClikaValue *clika_build_additive_mask (ClikaBuilder *builder, ClikaValue *sees, ClikaType type,
                                       double fill);

typedef struct {
  ClikaValue *cosines, *sines; /* [batch, tokens, half], or with @positions [any, half] */
  ClikaValue *positions;       /* optional: [batch, tokens] */
  ClikaDim half;               /* the pairs of elements that are turned; any others pass */
  gboolean interleaved;        /* a pair is two neighbours, and not an element of each half */
} ClikaRotation;

/* [items, count]: the numbers from each of @firsts on. Without those, one item starts at 0. */
ClikaValue *clika_build_positions (ClikaBuilder *builder, ClikaValue *firsts, ClikaDim count);

gboolean clika_rule_check_rotation (const ClikaRotation *rotation, GError **error);

/* Rotary position embedding of [batch, heads, tokens, depth]. */
ClikaValue *clika_build_rotation (ClikaBuilder *builder, ClikaValue *value,
                                  const ClikaRotation *rotation);
