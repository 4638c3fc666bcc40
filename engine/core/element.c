#include "engine/core/element.h"

#include <math.h>
#include <string.h>

#include "kernels/common/saturate.h"

#define INTEGER_TYPES(X) \
  X (UINT8, guint8);     \
  X (INT8, gint8);       \
  X (UINT16, guint16);   \
  X (INT16, gint16);     \
  X (UINT32, guint32);   \
  X (INT32, gint32);     \
  X (UINT64, guint64);   \
  X (INT64, gint64)

static const struct {
  const char *name;
  gsize size;
} types[] = {
    [CLIKA_TYPE_FLOAT32] = {"float32", 4},   [CLIKA_TYPE_UINT8] = {"uint8", 1},
    [CLIKA_TYPE_INT8] = {"int8", 1},         [CLIKA_TYPE_UINT16] = {"uint16", 2},
    [CLIKA_TYPE_INT16] = {"int16", 2},       [CLIKA_TYPE_INT32] = {"int32", 4},
    [CLIKA_TYPE_INT64] = {"int64", 8},       [CLIKA_TYPE_BOOL] = {"bool", 1},
    [CLIKA_TYPE_FLOAT16] = {"float16", 2},   [CLIKA_TYPE_FLOAT64] = {"float64", 8},
    [CLIKA_TYPE_UINT32] = {"uint32", 4},     [CLIKA_TYPE_UINT64] = {"uint64", 8},
    [CLIKA_TYPE_BFLOAT16] = {"bfloat16", 2},
};

typedef union {
  float value;
  guint32 bits;
} FloatBits;

typedef union {
  double value;
  guint64 bits;
} DoubleBits;

gsize
clika_type_size (ClikaType type)
{
  return (guint) type < G_N_ELEMENTS (types) ? types[type].size : 0;
}

const char *
clika_type_name (ClikaType type)
{
  if (type == CLIKA_TYPE_SEQUENCE)
    return "sequence";
  return clika_type_size (type) ? types[type].name : "unknown";
}

gboolean
clika_type_is_float (ClikaType type)
{
  return type == CLIKA_TYPE_FLOAT32 || type == CLIKA_TYPE_FLOAT64 || type == CLIKA_TYPE_FLOAT16 ||
         type == CLIKA_TYPE_BFLOAT16;
}

/* Without branches, so that a loop over it vectorises: _Float16 is a library call on baseline
 * x86-64. The product moves the exponent's bias and normalises a subnormal. */
static inline float
half_to_float (guint16 half)
{
  FloatBits magnitude = {.bits = (guint32) (half & 0x7fff) << 13};
  FloatBits result = {.value = magnitude.value * 0x1p112F};
  result.bits |= (half & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
  result.bits |= (guint32) (half & 0x8000) << 16;
  return result.value;
}

/* To the nearest, and a tie to the even one. A sum rounds a subnormal, since its last place is the
 * subnormals' unit. */
static inline guint16
float_to_half (float value)
{
  FloatBits given = {value}, size = {fabsf (value)}, rounder = {0.5F};
  FloatBits sum = {size.value + rounder.value};
  gint32 bits = (gint32) size.bits, rebased = bits - ((127 - 15) << 23);
  gint32 normal = (rebased + 0xfff + (rebased >> 13 & 1)) >> 13;
  gint32 is_small = -(bits < (127 - 14) << 23);
  gint32 half =
      (is_small & (gint32) (sum.bits - rounder.bits)) | (~is_small & MIN (normal, 0x7c00));

  return half | (bits > 0x7f800000) << 9 | (given.bits >> 16 & 0x8000);
}

/* The float between has its last bit set if anything is lost, so that rounding twice is as good as
 * rounding once. */
static inline guint16
double_to_half (double value)
{
  const guint64 lost = ((guint64) 1 << 29) - 1;
  DoubleBits odd = {value};

  odd.bits = (odd.bits | ((odd.bits & lost) + lost)) & ~lost;
  return float_to_half ((float) odd.value);
}

static inline float
bfloat_to_float (guint16 bfloat)
{
  return (FloatBits){.bits = (guint32) bfloat << 16}.value;
}

static inline guint16
float_to_bfloat (float value)
{
  guint32 bits = (FloatBits){.value = value}.bits;
  return isnan (value) ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

static gint64
get_integer (ClikaType type, gconstpointer data, gint64 index)
{
  switch (type) {
#define GET(name, c_type) \
  case CLIKA_TYPE_##name: \
    return (gint64) ((const c_type *) data)[index]
    INTEGER_TYPES (GET);
#undef GET
  default:
    return ((const guint8 *) data)[index] != 0;
  }
}

static void
set_integer (ClikaType type, gpointer data, gint64 index, gint64 value)
{
  switch (type) {
#define SET(name, c_type)                      \
  case CLIKA_TYPE_##name:                      \
    ((c_type *) data)[index] = (c_type) value; \
    break
    INTEGER_TYPES (SET);
#undef SET
  default:
    ((guint8 *) data)[index] = value != 0;
  }
}

double
clika_element_get_float (ClikaType type, gconstpointer data, gint64 index)
{
  switch (type) {
  case CLIKA_TYPE_FLOAT32:
    return ((const float *) data)[index];
  case CLIKA_TYPE_FLOAT64:
    return ((const double *) data)[index];
  case CLIKA_TYPE_FLOAT16:
    return half_to_float (((const guint16 *) data)[index]);
  case CLIKA_TYPE_BFLOAT16:
    return bfloat_to_float (((const guint16 *) data)[index]);
  case CLIKA_TYPE_UINT64:
    return (double) ((const guint64 *) data)[index];
  default:
    return (double) get_integer (type, data, index);
  }
}

gint64
clika_element_get_int (ClikaType type, gconstpointer data, gint64 index)
{
  return clika_type_is_float (type) ? clika_saturate (clika_element_get_float (type, data, index))
                                    : get_integer (type, data, index);
}

void
clika_element_set_float (ClikaType type, gpointer data, gint64 index, double value)
{
  switch (type) {
  case CLIKA_TYPE_FLOAT32:
    ((float *) data)[index] = (float) value;
    break;
  case CLIKA_TYPE_FLOAT64:
    ((double *) data)[index] = value;
    break;
  case CLIKA_TYPE_FLOAT16:
    ((guint16 *) data)[index] = double_to_half (value);
    break;
  case CLIKA_TYPE_BFLOAT16:
    ((guint16 *) data)[index] = float_to_bfloat ((float) value);
    break;
  case CLIKA_TYPE_BOOL:
    set_integer (type, data, index, value != 0);
    break;
  case CLIKA_TYPE_UINT64:
    ((guint64 *) data)[index] = value >= 0x1p64 ? G_MAXUINT64 : value > 0 ? (guint64) value : 0;
    break;
  default:
    set_integer (type, data, index, clika_saturate (value));
  }
}

void
clika_element_set_int (ClikaType type, gpointer data, gint64 index, gint64 value)
{
  if (clika_type_is_float (type))
    clika_element_set_float (type, data, index, (double) value);
  else
    set_integer (type, data, index, value);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define CONVERT(To, function, From)  \
  for (gint64 i = 0; i < count; i++) \
  ((To *) to)[i] = function (((const From *) from)[i])
/* NOLINTEND(bugprone-macro-parentheses) */

void
clika_elements_convert (ClikaType to_type, gpointer to, ClikaType from_type, gconstpointer from,
                        gint64 count)
{
  if (to_type == from_type) {
    if (count > 0)
      memcpy (to, from, count * clika_type_size (to_type));
  } else if (to_type == CLIKA_TYPE_FLOAT32 && from_type == CLIKA_TYPE_FLOAT16) {
    CONVERT (float, half_to_float, guint16);
  } else if (to_type == CLIKA_TYPE_FLOAT32 && from_type == CLIKA_TYPE_BFLOAT16) {
    CONVERT (float, bfloat_to_float, guint16);
  } else if (to_type == CLIKA_TYPE_FLOAT16 && from_type == CLIKA_TYPE_FLOAT32) {
    CONVERT (guint16, float_to_half, float);
  } else if (to_type == CLIKA_TYPE_FLOAT16 && from_type == CLIKA_TYPE_FLOAT64) {
    CONVERT (guint16, double_to_half, double);
  } else if (to_type == CLIKA_TYPE_BFLOAT16 && from_type == CLIKA_TYPE_FLOAT32) {
    CONVERT (guint16, float_to_bfloat, float);
  } else if (clika_type_is_float (to_type) || clika_type_is_float (from_type)) {
    for (gint64 i = 0; i < count; i++)
      clika_element_set_float (to_type, to, i, clika_element_get_float (from_type, from, i));
  } else {
    for (gint64 i = 0; i < count; i++)
      set_integer (to_type, to, i, get_integer (from_type, from, i));
  }
}
