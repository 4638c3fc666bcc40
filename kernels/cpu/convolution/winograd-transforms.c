/* Each variant is three transforms along a line, which are applied to rows and then to columns.
 * F(m, r) gives m outputs of an r-tap filter from m + r - 1 products: the filter and the data are
 * polynomials, evaluated at that many points. */
#include "kernels/cpu/convolution/epilogue.h"
#include "kernels/cpu/convolution/winograd.h"

typedef void (*LineFunc) (const Vec *from, Vec *to);

/* @factor * @x + @y */
VEC_INLINE Vec
add_scaled (float factor, Vec x, Vec y)
{
  return vec_fma (vec_splat (factor), x, y);
}

/* F(2, 3), at 0, 1, -1 and infinity. */

VEC_INLINE void
kernel_2 (const Vec *g, Vec *p)
{
  p[0] = g[0];
  p[1] = 0.5f * (g[0] + g[2] + g[1]);
  p[2] = 0.5f * (g[0] + g[2] - g[1]);
  p[3] = g[2];
}

VEC_INLINE void
input_2 (const Vec *d, Vec *p)
{
  p[0] = d[0] - d[2];
  p[1] = d[2] + d[1];
  p[2] = d[2] - d[1];
  p[3] = d[3] - d[1];
}

VEC_INLINE void
output_2 (const Vec *p, Vec *y)
{
  y[0] = p[0] + p[1] + p[2];
  y[1] = p[1] - p[2] + p[3];
}

/* F(4, 3), at 0, A, -A, B, -B and infinity. With A B = 1 the powers stay near 1, and the error is
 * several times less than at the usual 1 and 2. */
#define A (2.0f / 3)
#define B 1.5f

VEC_INLINE void
kernel_4 (const Vec *g, Vec *p)
{
  const float scale_a = 1 / (2 * A * A * (A * A - B * B));
  const float scale_b = 1 / (2 * B * B * (B * B - A * A));
  Vec even_a = add_scaled (A * A, g[2], g[0]), even_b = add_scaled (B * B, g[2], g[0]);

  p[0] = g[0];
  p[1] = scale_a * add_scaled (A, g[1], even_a);
  p[2] = scale_a * add_scaled (-A, g[1], even_a);
  p[3] = scale_b * add_scaled (B, g[1], even_b);
  p[4] = scale_b * add_scaled (-B, g[1], even_b);
  p[5] = g[2];
}

VEC_INLINE void
input_4 (const Vec *d, Vec *p)
{
  Vec even_a = add_scaled (-B * B, d[2], d[4]), odd_a = add_scaled (-B * B, d[1], d[3]);
  Vec even_b = add_scaled (-A * A, d[2], d[4]), odd_b = add_scaled (-A * A, d[1], d[3]);

  p[0] = add_scaled (-(A * A + B * B), d[2], d[0] + d[4]);
  p[1] = add_scaled (A, odd_a, even_a);
  p[2] = add_scaled (-A, odd_a, even_a);
  p[3] = add_scaled (B, odd_b, even_b);
  p[4] = add_scaled (-B, odd_b, even_b);
  p[5] = add_scaled (-(A * A + B * B), d[3], d[1] + d[5]);
}

VEC_INLINE void
output_4 (const Vec *p, Vec *y)
{
  Vec even_a = p[1] + p[2], odd_a = p[1] - p[2], even_b = p[3] + p[4], odd_b = p[3] - p[4];

  y[0] = p[0] + even_a + even_b;
  y[1] = add_scaled (A, odd_a, B * odd_b);
  y[2] = add_scaled (A * A, even_a, B * B * even_b);
  y[3] = add_scaled (A * A * A, odd_a, add_scaled (B * B * B, odd_b, p[5]));
}

/* At stride 2, the outer taps are a 2-tap filter over the even inputs, and the middle tap scales
 * the odd inputs. For two outputs that is F(2, 2), at 0, 1 and infinity, and two more products. */

VEC_INLINE void
kernel_2_stride_2 (const Vec *g, Vec *p)
{
  p[0] = g[0];
  p[1] = g[0] + g[2];
  p[2] = g[2];
  p[3] = p[4] = g[1];
}

VEC_INLINE void
input_2_stride_2 (const Vec *d, Vec *p)
{
  p[0] = d[0] - d[2];
  p[1] = d[2];
  p[2] = d[4] - d[2];
  p[3] = d[1];
  p[4] = d[3];
}

VEC_INLINE void
output_2_stride_2 (const Vec *p, Vec *y)
{
  y[0] = p[0] + p[1] + p[3];
  y[1] = p[2] + p[1] + p[4];
}

/* For four outputs it is F(4, 2), at 0, 1, -1, 2 and infinity, and four more products. */

VEC_INLINE void
kernel_4_stride_2 (const Vec *g, Vec *p)
{
  p[0] = 0.5f * g[0];
  p[1] = -0.5f * (g[0] + g[2]);
  p[2] = (g[2] - g[0]) * (1.0f / 6);
  p[3] = add_scaled (2, g[2], g[0]) * (1.0f / 6);
  p[4] = g[2];
  p[5] = p[6] = p[7] = p[8] = g[1];
}

VEC_INLINE void
input_4_stride_2 (const Vec *d, Vec *p)
{
  Vec outer = d[6] - d[2], inner = d[4] - d[2];

  p[0] = add_scaled (2, d[0] - d[4], outer);
  p[1] = outer - (d[4] + d[2]);
  p[2] = add_scaled (-3, inner, outer);
  p[3] = outer;
  p[4] = add_scaled (-2, outer, d[8] - d[4]);
  p[5] = d[1];
  p[6] = d[3];
  p[7] = d[5];
  p[8] = d[7];
}

VEC_INLINE void
output_4_stride_2 (const Vec *p, Vec *y)
{
  Vec even = p[1] + p[2], odd = p[1] - p[2];

  y[0] = p[0] + p[3] + even + p[5];
  y[1] = add_scaled (2, p[3], odd + p[6]);
  y[2] = add_scaled (4, p[3], even + p[7]);
  y[3] = add_scaled (8, p[3], odd + p[8]) + p[4];
}

/* Applies @line down each of the @n_columns columns of @rows, and leaves the result in @to. */
VEC_INLINE void
transform_columns (LineFunc line, const Vec *rows, int n_from, int n_to, int n_columns, Vec *to)
{
  VEC_UNROLL
  for (int x = 0; x < n_columns; x++) {
    Vec column[WINOGRAD_MAX_POINTS], result[WINOGRAD_MAX_POINTS];
    VEC_UNROLL
    for (int y = 0; y < n_from; y++)
      column[y] = rows[y * n_columns + x];
    line (column, result);
    VEC_UNROLL
    for (int y = 0; y < n_to; y++)
      to[y * n_columns + x] = result[y];
  }
}

VEC_INLINE void
transform_square (LineFunc line, const Vec *from, int n_from, int n_to, Vec *to)
{
  Vec rows[WINOGRAD_MAX_POINTS * WINOGRAD_MAX_POINTS];

  VEC_UNROLL
  for (ptrdiff_t y = 0; y < n_from; y++) {
    Vec row[WINOGRAD_MAX_POINTS];
    VEC_UNROLL
    for (int x = 0; x < n_from; x++)
      row[x] = pin (from[y * n_from + x]);
    line (row, rows + y * n_to);
  }
  transform_columns (line, rows, n_from, n_to, n_to, to);
}

VEC_INLINE void
transform_patch (LineFunc line, int n, const ClikaConv *conv, ptrdiff_t corner,
                 unsigned rows_present, unsigned columns_present, int lanes, Vec *points)
{
  const float *start = (const float *) conv->input.data + corner;
  ptrdiff_t row_step = conv->y.dilation * conv->input.row_stride;
  ptrdiff_t column_step = conv->x.dilation * conv->input.pixel_stride;
  Vec rows[WINOGRAD_MAX_POINTS * WINOGRAD_MAX_POINTS];

  VEC_UNROLL
  for (ptrdiff_t y = 0; y < n; y++, start += row_step) {
    unsigned present = rows_present >> y & 1 ? columns_present : 0;
    Vec row[WINOGRAD_MAX_POINTS];

    KEEP_IN_REGISTER (start);
    const float *pixel = start;
    VEC_UNROLL
    for (int x = 0; x < n; x++, pixel += column_step) {
      KEEP_IN_REGISTER (pixel);
      row[x] = pin (present >> x & 1 ? vec_load_part (pixel, lanes) : vec_zero ());
    }
    line (row, rows + y * n);
  }
  transform_columns (line, rows, n, n, n, points);
}

VEC_INLINE void
transform_input (LineFunc line, int n, const ClikaConv *conv, const WinogradTile *tile, Vec *points,
                 ptrdiff_t stride)
{
  const ClikaImage *input = &conv->input;
  ptrdiff_t top = tile->y * conv->y.stride - conv->y.pad;
  ptrdiff_t left = tile->x * conv->x.stride - conv->x.pad;
  ptrdiff_t corner = pixel_offset (input, tile->n, top, left), c = 0;

  if (top >= 0 && top + (n - 1) * conv->y.dilation < input->height && left >= 0 &&
      left + (n - 1) * conv->x.dilation < input->width)
    for (; c + VEC_LANES <= input->channels; c += VEC_LANES, points += stride)
      transform_patch (line, n, conv, corner + c, ALL_PRESENT, ALL_PRESENT, VEC_LANES, points);
  for (; c < input->channels; c += VEC_LANES, points += stride)
    transform_patch (line, n, conv, corner + c,
                     find_present (top, conv->y.dilation, n, input->height),
                     find_present (left, conv->x.dilation, n, input->width),
                     vec_count (input->channels - c), points);
}

VEC_INLINE void
transform_output (LineFunc line, int n, int m, const ClikaConv *conv, const WinogradTile *tile,
                  const WinogradPixels *pixels, const Vec *points, ptrdiff_t stride,
                  ptrdiff_t first, ptrdiff_t end)
{
  const ClikaImage *residual = &conv->residual;
  ptrdiff_t output_corner = pixel_offset (&conv->output, tile->n, tile->y, tile->x);
  ptrdiff_t residual_corner = pixel_offset (residual, tile->n, tile->y, tile->x);
  unsigned columns = find_present (tile->x, conv->x.dilation, m, conv->output.width), present = 0;

  VEC_UNROLL
  for (int i = 0; i < m; i++)
    if (tile->y + i * conv->y.dilation < conv->output.height)
      present |= columns << i * m;
  for (ptrdiff_t c = first; c < end; c += VEC_LANES, points += stride) {
    int lanes = vec_count (end - c);
    Vec bias = conv->bias ? vec_load_part (conv->bias + c, lanes) : vec_zero ();
    Vec sums[WINOGRAD_MAX_OUTPUTS * WINOGRAD_MAX_OUTPUTS];

    transform_square (line, points, n, m, sums);
    VEC_UNROLL
    for (int i = 0; i < m * m; i++)
      sums[i] += bias;
    finish_sums (
        sums, (SumsShape){m * m, 1, present, lanes},
        &(Destination){(float *) conv->output.data + output_corner + c, pixels->output, VEC_LANES,
                       residual->data ? (float *) residual->data + residual_corner + c : NULL,
                       pixels->residual, &conv->epilogue});
  }
}

#define DEFINE_VARIANT(name, outputs, n_points)                                                    \
  static void transform_kernel_##name (const Vec *taps, Vec *points)                               \
  {                                                                                                \
    transform_square (kernel_##name, taps, 3, n_points, points);                                   \
  }                                                                                                \
  static void transform_input_##name (const ClikaConv *conv, const WinogradTile *tile,             \
                                      Vec *points, ptrdiff_t stride)                               \
  {                                                                                                \
    transform_input (input_##name, n_points, conv, tile, points, stride);                          \
  }                                                                                                \
  static void transform_output_##name (const ClikaConv *conv, const WinogradTile *tile,            \
                                       const WinogradPixels *pixels, const Vec *points,            \
                                       ptrdiff_t stride, ptrdiff_t first, ptrdiff_t end)           \
  {                                                                                                \
    transform_output (output_##name, n_points, outputs, conv, tile, pixels, points, stride, first, \
                      end);                                                                        \
  }
DEFINE_VARIANT (2, 2, 4)
DEFINE_VARIANT (4, 4, 6)
DEFINE_VARIANT (2_stride_2, 2, 5)
DEFINE_VARIANT (4_stride_2, 4, 9)

#define TRANSFORMS(name) transform_kernel_##name, transform_input_##name, transform_output_##name

const WinogradVariant clika_winograd_variants[N_WINOGRAD_VARIANTS] = {
    {2, 4, 1, TRANSFORMS (2)},
    {4, 6, 1, TRANSFORMS (4)},
    {2, 5, 2, TRANSFORMS (2_stride_2)},
    {4, 9, 2, TRANSFORMS (4_stride_2)},
};
