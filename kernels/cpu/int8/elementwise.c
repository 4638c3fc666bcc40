/* Conversions and arithmetic of bytes, on any strides. */
#include "kernels/cpu/int8/maps.h"
#include "kernels/cpu/share.h"

#define TILE_ELEMENTS 16384

/* The operands differ in size, so all strides count bytes here. */
static void
run_tiles (ClikaLoops loops, int float_operand, void (*func) (const void *, const ClikaTile *, int),
           const void *args, ClikaTeam *team)
{
  for (int axis = 0; float_operand >= 0 && axis < loops.rank; axis++)
    loops.operands[float_operand].strides[axis] *= sizeof (float);
  clika_loops_run (&loops,
                   &(ClikaTileWork){.func = func,
                                    .args = args,
                                    .element_size = 1,
                                    .capacity = TILE_ELEMENTS,
                                    .element_cost = float_operand >= 0 ? 2 : 1},
                   team);
}

/* Up to a vector of bytes' worth of a tile's row. */
typedef struct {
  ptrdiff_t row, column;
  int count;
} Span;

#define FOR_EACH_SPAN(span, tile)                                                              \
  for (Span span = {0}; (span).row < (tile).rows; (span).row++)                                \
    for ((span).column = 0; ((span).count = bytes_count ((tile).columns - (span).column)) > 0; \
         (span).column += VEC_BYTES)

VEC_INLINE uint8_t *
find_span (ClikaBlock block, Span span)
{
  return (uint8_t *) block.data + span.row * block.row_stride + span.column * block.column_stride;
}

VEC_INLINE VecBytes
load_bytes (ClikaBlock block, Span span)
{
  const uint8_t *from = find_span (block, span);
  uint8_t gathered[VEC_BYTES];

  if (__builtin_expect (block.column_stride == 1, 1))
    return bytes_load_part (from, span.count);
  if (block.column_stride == 0)
    return *from + (VecBytes){0};
  for (int i = 0; i < span.count; i++)
    gathered[i] = from[i * block.column_stride];
  return bytes_load_part (gathered, span.count);
}

VEC_INLINE void
store_bytes (ClikaBlock block, Span span, VecBytes x)
{
  uint8_t *to = find_span (block, span), scattered[VEC_BYTES];

  if (__builtin_expect (block.column_stride == 1, 1)) {
    bytes_store_part (to, x, span.count);
    return;
  }
  memcpy (scattered, &x, sizeof x);
  for (int i = 0; i < span.count; i++)
    to[i * block.column_stride] = scattered[i];
}

/* The lanes after the span's are zeros. */
VEC_INLINE void
load_floats (ClikaBlock block, Span span, Vec x[4])
{
  const float *from = (const float *) find_span (block, span);
  ptrdiff_t stride = block.column_stride / (ptrdiff_t) sizeof (float);
  float gathered[VEC_BYTES];

  if (__builtin_expect (stride != 1, 0)) {
    for (int i = 0; i < span.count; i++)
      gathered[i] = from[i * stride];
    from = gathered;
  }
  VEC_UNROLL
  for (ptrdiff_t v = 0; v < 4; v++)
    x[v] = span.count == VEC_BYTES ? vec_load (from + v * VEC_LANES)
           : span.count > v * VEC_LANES
               ? vec_load_part (from + v * VEC_LANES, vec_count (span.count - v * VEC_LANES))
               : vec_zero ();
}

VEC_INLINE void
store_floats (ClikaBlock block, Span span, const Vec x[4])
{
  float *first = (float *) find_span (block, span), scattered[VEC_BYTES];
  ptrdiff_t stride = block.column_stride / (ptrdiff_t) sizeof (float);
  float *to = stride == 1 ? first : scattered;

  VEC_UNROLL
  for (ptrdiff_t v = 0; v < 4; v++)
    if (span.count > v * VEC_LANES)
      vec_store_part (to + v * VEC_LANES, x[v], vec_count (span.count - v * VEC_LANES));
  for (int i = 0; stride != 1 && i < span.count; i++)
    first[i * stride] = scattered[i];
}

/* Int8 is uint8 with another zero point, and its top bit flipped. */
typedef struct {
  float scale;
  int zero;
  uint8_t flip;
} Conversion;

static Conversion
make_conversion (ClikaQuantisation quantisation, bool is_signed)
{
  uint8_t flip = is_signed ? 128 : 0;

  return (Conversion){quantisation.scale, quantisation.zero + flip, flip};
}

static void
quantise_tile (const void *args, const ClikaTile *given, int member)
{
  Conversion to = *(const Conversion *) args;
  ClikaTile tile = *given;

  (void) member;
  FOR_EACH_SPAN (span, tile) {
    VecInt lanes[4];
    Vec x[4];

    load_floats (tile.blocks[1], span, x);
    VEC_UNROLL
    for (int v = 0; v < 4; v++)
      lanes[v] = vec_round_for_bytes (x[v] / to.scale);
    store_bytes (tile.blocks[0], span, bytes_narrow_in_order (lanes, (int16_t) to.zero) ^ to.flip);
  }
}

void
clika_int8_quantise (const ClikaLoops *loops, ClikaQuantisation to, bool is_signed, ClikaTeam *team)
{
  Conversion conversion = make_conversion (to, is_signed);

  run_tiles (*loops, 1, quantise_tile, &conversion, team);
}

static void
dequantise_tile (const void *args, const ClikaTile *given, int member)
{
  Conversion from = *(const Conversion *) args;
  ClikaTile tile = *given;

  (void) member;
  FOR_EACH_SPAN (span, tile) {
    VecInt lanes[4];
    Vec x[4];

    bytes_widen (bytes_to_blocked (load_bytes (tile.blocks[1], span) ^ from.flip), lanes);
    VEC_UNROLL
    for (int v = 0; v < 4; v++)
      x[v] = vec_from_int (lanes[v] - from.zero) * from.scale;
    store_floats (tile.blocks[0], span, x);
  }
}

void
clika_int8_dequantise (const ClikaLoops *loops, ClikaQuantisation from, bool is_signed,
                       ClikaTeam *team)
{
  Conversion conversion = make_conversion (from, is_signed);

  run_tiles (*loops, 0, dequantise_tile, &conversion, team);
}

static void
look_up_tile (const void *table, const ClikaTile *given, int member)
{
  ClikaTile tile = *given;

  (void) member;
  FOR_EACH_SPAN (span, tile)
    store_bytes (tile.blocks[0], span, bytes_look_up (load_bytes (tile.blocks[1], span), table));
}

void
clika_int8_look_up (const ClikaLoops *loops, const ClikaTable *table, ClikaTeam *team)
{
  run_tiles (*loops, -1, look_up_tile, get_entries (table), team);
}

static void
blend_tile (const void *args, const ClikaTile *given, int member)
{
  ClikaBlend blend = *(const ClikaBlend *) args;
  ClikaTile tile = *given;

  (void) member;
  FOR_EACH_SPAN (span, tile)
    store_bytes (tile.blocks[0], span,
                 bytes_blend (load_bytes (tile.blocks[1], span), load_bytes (tile.blocks[2], span),
                              &blend, true));
}

static void
blend_floats_tile (const void *args, const ClikaTile *given, int member)
{
  ClikaBlend blend = *(const ClikaBlend *) args;
  ClikaTile tile = *given;

  (void) member;
  FOR_EACH_SPAN (span, tile) {
    VecInt lanes[4];
    Vec x[4];

    bytes_widen (bytes_to_blocked (load_bytes (tile.blocks[1], span)), lanes);
    load_floats (tile.blocks[2], span, x);
    VEC_UNROLL
    for (int v = 0; v < 4; v++)
      lanes[v] = vec_round_for_bytes (blend_floats (vec_from_int (lanes[v]), x[v], &blend, true));
    store_bytes (tile.blocks[0], span,
                 bytes_look_up (bytes_narrow_in_order (lanes, 0), get_entries (&blend.table)));
  }
}

void
clika_int8_blend (const ClikaLoops *loops, const ClikaBlend *blend, bool with_floats,
                  ClikaTeam *team)
{
  run_tiles (*loops, with_floats ? 2 : -1, with_floats ? blend_floats_tile : blend_tile, blend,
             team);
}

/* A NaN is passed over. */
static void
find_tile_range (const void *args, const ClikaTile *given, int member)
{
  ClikaRange *range = *(ClikaRange *const *) args + member;
  ClikaTile tile = *given;
  Vec least[4] = {0}, greatest[4] = {0}, x[4];

  FOR_EACH_SPAN (span, tile) {
    load_floats (tile.blocks[0], span, x);
    VEC_UNROLL
    for (int v = 0; v < 4; v++) {
      least[v] = vec_select (x[v] < least[v], x[v], least[v]);
      greatest[v] = vec_select (x[v] > greatest[v], x[v], greatest[v]);
    }
  }

  Vec low = vec_min (vec_min (least[0], least[1]), vec_min (least[2], least[3]));
  Vec high = vec_max (vec_max (greatest[0], greatest[1]), vec_max (greatest[2], greatest[3]));
  ClikaRange wider = *range;
  for (int lane = 0; lane < VEC_LANES; lane++) {
    wider.least = low[lane] < wider.least ? low[lane] : wider.least;
    wider.greatest = high[lane] > wider.greatest ? high[lane] : wider.greatest;
  }
  *range = wider;
}

void
clika_int8_find_range (const ClikaLoops *loops, ClikaRange *ranges, ClikaTeam *team)
{
  run_tiles (*loops, 0, find_tile_range, &ranges, team);
}
