/* Pack and Unpack. Along an axis, each group of codes is the digits of one number, and those
 * numbers follow one another in a stream of bits. Both start from their least significant end. */
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

typedef struct {
  guint axis;
  guint64 radix;
  gint64 group_size, group_bits, word_bits;
} Params;

static gboolean
read_format (ClikaNode *node, ClikaType storage, GError **error)
{
  Params *params = node->params;
  gboolean has_bits = clika_attribute_present (node, "bits");
  gint64 bits = clika_attribute_int (node, "bits", 0), largest = 1;
  gint64 radix = bits >= 1 && bits <= 8 ? 1 << bits : clika_attribute_int (node, "radix", 0);

  params->group_size = clika_attribute_int (node, "group_size", has_bits);
  if (has_bits == clika_attribute_present (node, "radix") ||
      has_bits == clika_attribute_present (node, "group_size") || radix < 2 || radix > 256 ||
      params->group_size < 1)
    return CLIKA_FAIL (
        error, INVALID_MODEL,
        "it needs either bits from 1 to 8, or a radix from 2 to 256 and a group_size");
  for (gint64 i = 0; i < params->group_size; i++)
    if (__builtin_mul_overflow (largest, radix, &largest))
      return CLIKA_FAIL (error, INVALID_MODEL, "a group does not fit 63 bits");
  if (storage != CLIKA_TYPE_UINT8 && storage != CLIKA_TYPE_UINT32)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "codes are packed in uint8 or uint32");

  params->radix = radix;
  params->group_bits = g_bit_storage (largest - 1);
  params->word_bits = 8 * (gint64) clika_type_size (storage);
  return clika_rule_axis_attribute (node, -1, node->inputs[0]->shape.rank, &params->axis, error);
}

static ClikaDim
count_words (const Params *params, ClikaDim n_codes)
{
  ClikaDim n_groups = clika_dim_ceil_div (n_codes, clika_dim (params->group_size));

  return clika_dim_ceil_div (clika_dim_mul (n_groups, clika_dim (params->group_bits)),
                             clika_dim (params->word_bits));
}

static gboolean
infer_pack (ClikaNode *node, GError **error)
{
  const Params *params = node->params;
  ClikaType storage =
      CLAMP (clika_attribute_int (node, "output_type", CLIKA_TYPE_UINT8), 0, G_MAXINT);
  ClikaShape shape = node->inputs[0]->shape;

  if (node->inputs[0]->type != CLIKA_TYPE_UINT8)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "the codes must be uint8");
  if (!read_format (node, storage, error))
    return FALSE;
  shape.dims[params->axis] = count_words (params, shape.dims[params->axis]);
  clika_rule_set_output (node, 0, storage, &shape);
  return TRUE;
}

static gboolean
infer_unpack (ClikaNode *node, GError **error)
{
  const Params *params = node->params;
  ClikaShape shape = node->inputs[0]->shape;

  if (!read_format (node, node->inputs[0]->type, error) ||
      !clika_rule_check_types (node, 1, 2, CLIKA_INTEGERS, error) ||
      !clika_rule_check_scalar (node->inputs[1], error))
    return FALSE;

  ClikaDim count = clika_value_element (node->inputs[1], 0);
  shape.dims[params->axis] = count_words (params, count);
  if (!clika_rule_check_shape (node->inputs[0], &shape, error))
    return FALSE;
  shape.dims[params->axis] = count;
  clika_rule_set_output (node, 0, CLIKA_TYPE_UINT8, &shape);
  return TRUE;
}

/* The bits of one lane of words. */
typedef struct {
  const ClikaView *words;
  gint64 offset, step, word_bits;
  gint64 used; /* of the word at @offset */
} Stream;

/* Reads the next @count bits or, if the stream starts as zeros, writes them. */
static guint64
transfer (Stream *stream, gint64 count, const guint64 *written)
{
  guint64 read = 0;

  for (gint64 done = 0, length; done < count; done += length) {
    guint64 word = clika_get_int (stream->words, stream->offset);

    length = MIN (count - done, stream->word_bits - stream->used);
    read |= (word >> stream->used & ((1ULL << length) - 1)) << done;
    if (written)
      clika_set_int (stream->words, stream->offset,
                     (gint64) (word | (*written >> done & ((1ULL << length) - 1)) << stream->used));
    if ((stream->used += length) == stream->word_bits) {
      stream->used = 0;
      stream->offset += stream->step;
    }
  }
  return read;
}

static gboolean
convert (const ClikaCall *call, const ClikaView *codes, const ClikaView *words)
{
  const Params *params = call->params;
  ClikaLanes lanes = clika_view_lanes (codes, params->axis, params->axis + 1);
  ClikaLanes word_lanes = clika_view_lanes (words, params->axis, params->axis + 1);

  for (gint64 lane = 0; lane < lanes.count; lane++) {
    Stream stream = {words, clika_lane_offset (&word_lanes, lane, 0), lanes.step, params->word_bits,
                     0};
    guint8 *digits = (guint8 *) codes->data + clika_lane_offset (&lanes, lane, 0);

    for (gint64 first = 0; first < lanes.length; first += params->group_size) {
      gint64 end = MIN (first + params->group_size, lanes.length);
      guint64 group = 0;

      if (words == call->outputs) {
        for (gint64 i = end - 1; i >= first; i--)
          group = group * params->radix + digits[i * lanes.step];
        transfer (&stream, params->group_bits, &group);
      } else {
        group = transfer (&stream, params->group_bits, NULL);
        for (gint64 i = first; i < end; i++, group /= params->radix)
          digits[i * lanes.step] = group % params->radix;
      }
    }
  }
  return TRUE;
}

static gboolean
run_pack (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  clika_clear_elements (call->outputs);
  return convert (call, call->inputs, call->outputs);
}

static gboolean
run_unpack (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return convert (call, call->outputs, call->inputs);
}

const ClikaOperator clika_packing_operators[] = {
    {CLIKA_SCHEMA ("Pack", 1, 1, 1), .params_size = sizeof (Params), .infer = infer_pack,
     .reference = run_pack},
    {CLIKA_SCHEMA ("Unpack", 2, 2, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (Params), .infer = infer_unpack, .reference = run_unpack},
    {0},
};
