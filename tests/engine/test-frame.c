/* From a picture's description to a model's input. Each conversion runs on the reference kernel and
 * with every instruction set, and they must agree. */
#include <math.h>

#include "engine/media/frame.h"
#include "engine/operators/frame.h"
#include "engine/operators/operator.h"
#include "kernels/cpu/kernels.h"
#include "tests/engine/video-frames.h"

/* A colour that changes steadily across the picture, so that interpolation reproduces it. */
typedef struct {
  double origin[3], per_column[3], per_row[3];
} Ramp;

static const Ramp red = {.origin = {255, 0, 0}};

static double
ramp_at (const Ramp *ramp, int channel, double x, double y)
{
  return ramp->origin[channel] + ramp->per_column[channel] * x + ramp->per_row[channel] * y;
}

/* Component @index of the ramp's colour at a position, as ITU-T H.273 encodes it in @depth bits. */
static double
encode (const ClikaFrame *frame, const Ramp *ramp, int index, double x, double y, guint depth)
{
  double kr = frame->kr != 0 ? frame->kr : 0.299, kb = frame->kb != 0 ? frame->kb : 0.114;
  double r = ramp_at (ramp, 0, x, y) / 255, g = ramp_at (ramp, 1, x, y) / 255;
  double b = ramp_at (ramp, 2, x, y) / 255, luma = kr * r + (1 - kr - kb) * g + kb * b;
  double chroma = index == 1 ? (b - luma) / (2 - 2 * kb) : (r - luma) / (2 - 2 * kr);
  double top = (1 << depth) - 1, level = 1 << (depth - 8);

  if (frame->full_range)
    return index == 0 ? luma * top : chroma * top + 128 * level;
  return (index == 0 ? 16 + 219 * luma : 128 + 224 * chroma) * level;
}

static guint8 *
paint (ClikaFrame *frame, const Ramp *ramp)
{
  GstVideoInfo info;
  guint8 *pixels = video_frame_allocate (frame, &info);
  const GstVideoFormatInfo *format = info.finfo;

  for (int c = 0; c < (int) format->n_components; c++) {
    gsize start = GST_VIDEO_INFO_COMP_OFFSET (&info, c);

    /* GStreamer 1.22 counts the offset of P010's V in samples, not bytes. */
    start += format->depth[c] > 8 ? start % 2 : 0;
    for (int row = 0; row < GST_VIDEO_INFO_COMP_HEIGHT (&info, c); row++) {
      for (int column = 0; column < GST_VIDEO_INFO_COMP_WIDTH (&info, c); column++) {
        double x = format->w_sub[c] ? 2 * column + (frame->chroma_cosited_x ? 0 : 0.5) : column;
        double y = format->h_sub[c] ? 2 * row + (frame->chroma_cosited_y ? 0 : 0.5) : row;
        long sample = lround (GST_VIDEO_INFO_IS_RGB (&info)
                                  ? ramp_at (ramp, c, x, y)
                                  : encode (frame, ramp, c, x, y, format->depth[c]));
        guint8 *place = pixels + start + (ptrdiff_t) row * GST_VIDEO_INFO_COMP_STRIDE (&info, c) +
                        (ptrdiff_t) column * GST_VIDEO_INFO_COMP_PSTRIDE (&info, c);

        if (format->depth[c] == 8)
          *place = (guint8) MIN (sample, 255);
        else
          GST_WRITE_UINT16_LE (place, MIN (sample, (1 << format->depth[c]) - 1)
                                          << format->shift[c]);
      }
    }
  }
  return pixels;
}

static ClikaFrameInput
plain_input (int width, int height, ClikaResize resize)
{
  return (ClikaFrameInput){width, height, .resize = resize, .std = {1, 1, 1}, .fill = 114};
}

static ClikaView
describe_output (const ClikaFrameInput *input)
{
  gint64 w = input->width, h = input->height, c = input->color == CLIKA_COLOR_GRAY ? 1 : 3;

  return input->channels_last
             ? (ClikaView){NULL, CLIKA_TYPE_FLOAT32, 4, {1, h, w, c}, {h * w * c, w * c, c, 1}}
             : (ClikaView){NULL, CLIKA_TYPE_FLOAT32, 4, {1, c, h, w}, {h * w * c, h * w, w, 1}};
}

/* Returns the tensor's elements, for g_free(). */
static float *
convert (const ClikaFrame *frame, const ClikaFrameInput *input)
{
  g_autoptr (GError) error = NULL;
  ClikaFrameSampling sampling;
  ClikaView list = {.data = &sampling}, output = describe_output (input);
  ClikaCall call = {&(ClikaFrameParams){input->channels_last}, .inputs = &list, .outputs = &output};
  gint64 count = clika_view_count (&output);
  g_autofree float *tuned = g_new (float, count);
  float *expected = output.data = g_new (float, count);
  ClikaImage image = clika_frame_output_image (&call);
  const ClikaCpuKernels *kernels;

  clika_frame_sampling_init (&sampling, frame, input, &error);
  g_assert_no_error (error);
  g_assert_true (clika_operator_find ("clika.FrameToInput")->reference (&call, NULL));

  image.data = tuned;
  for (int set = 0; (kernels = clika_cpu_kernels_get (set)); set++) {
    gpointer scratch = g_aligned_alloc (kernels->frame->scratch_size (&image, 1), 1, 64);

    memset (tuned, 0xff, count * sizeof (float));
    kernels->frame->run (&sampling, &image, scratch, &(ClikaTeam){.size = 1});
    for (gint64 i = 0; i < count; i++)
      g_assert_cmpfloat_with_epsilon (tuned[i], expected[i], 0.03);
    g_aligned_free (scratch);
  }
  return expected;
}

static float
element_at (const float *tensor, const ClikaFrameInput *input, int channel, int x, int y)
{
  int channels = input->color == CLIKA_COLOR_GRAY ? 1 : 3, pixel = y * input->width + x;

  return tensor[input->channels_last ? pixel * channels + channel
                                     : channel * input->width * input->height + pixel];
}

static ClikaFrame
random_frame (GRand *rand, ClikaPixelFormat format)
{
  ClikaFrame frame = {.format = format};

  frame.width = g_rand_int_range (rand, 1, 24);
  frame.height = g_rand_int_range (rand, 1, 24);
  frame.full_range = g_rand_boolean (rand);
  frame.chroma_cosited_x = g_rand_boolean (rand);
  frame.chroma_cosited_y = g_rand_boolean (rand);
  frame.pixel_aspect_ratio = g_rand_boolean (rand) ? 0 : g_rand_double_range (rand, 0.5, 2);
  if (format != CLIKA_PIXEL_GRAY8 && g_rand_boolean (rand)) {
    frame.kr = 0.2126;
    frame.kb = 0.0722;
  }
  if (g_rand_boolean (rand)) {
    frame.crop.x = g_rand_int_range (rand, 0, frame.width / 2 + 1);
    frame.crop.y = g_rand_int_range (rand, 0, frame.height / 2 + 1);
    frame.crop.width = g_rand_int_range (rand, 1, frame.width - frame.crop.x + 1);
    frame.crop.height = g_rand_int_range (rand, 1, frame.height - frame.crop.y + 1);
  }
  return frame;
}

static void
check_ramp_pixel (const ClikaFrame *frame, const Ramp *ramp, const ClikaFrameInput *input,
                  const float *tensor, int x, int y)
{
  ClikaFrameMapping map;

  clika_frame_get_mapping (frame, input, &map);

  double u = (x + 0.5) * map.scale_x + map.offset_x, v = (y + 0.5) * map.scale_y + map.offset_y;
  double margin = MIN (MIN (u, map.width - u), MIN (v, map.height - v)), rgb[3];

  for (int c = 0; c < 3; c++)
    rgb[c] = ramp_at (ramp, c, frame->crop.x + u - 0.5, frame->crop.y + v - 0.5);

  double gray = 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2];
  for (int c = 0; c < (input->color == CLIKA_COLOR_GRAY ? 1 : 3); c++) {
    double expected = input->color == CLIKA_COLOR_GRAY || frame->format == CLIKA_PIXEL_GRAY8
                          ? gray
                          : rgb[input->color == CLIKA_COLOR_BGR ? 2 - c : c];

    /* Rounding Y and U to 8 bits moves blue by up to 1.65; near an edge the ramp also flattens. */
    if (margin < 0)
      g_assert_cmpfloat (element_at (tensor, input, c, x, y), ==, input->fill);
    else
      g_assert_cmpfloat_with_epsilon (element_at (tensor, input, c, x, y), expected,
                                      margin < 1.5 ? 20 : 1.7);
  }
}

static void
test_formats (void)
{
  /* Steep enough for chroma that is half a pixel out of place to show. */
  static const Ramp ramp = {{10, 245, 125}, {5, -5, 5}, {5, -5, -5}};
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);

  for (gsize i = 0; i < 100 * G_N_ELEMENTS (video_formats); i++) {
    ClikaFrame frame = random_frame (rand, i % G_N_ELEMENTS (video_formats));
    ClikaFrameInput input =
        plain_input (g_rand_int_range (rand, 1, 40), g_rand_int_range (rand, 1, 30),
                     g_rand_int_range (rand, 0, CLIKA_RESIZE_CROP + 1));

    input.channels_last = g_rand_boolean (rand);
    input.color = g_rand_int_range (rand, 0, CLIKA_COLOR_GRAY + 1);

    g_autofree guint8 *pixels = paint (&frame, &ramp);
    g_autofree float *tensor = convert (&frame, &input);

    for (int y = 0; y < input.height; y++)
      for (int x = 0; x < input.width; x++)
        check_ramp_pixel (&frame, &ramp, &input, tensor, x, y);
  }
}

static void
test_stride (void)
{
  static const int strides[] = {642 * 3, 642 * 3 + 64, -642 * 3};
  ClikaFrame padded = {CLIKA_PIXEL_RGB, .width = 642, .height = 481};
  ClikaFrameInput input = plain_input (320, 320, CLIKA_RESIZE_LETTERBOX);
  GstVideoInfo info;
  g_autofree guint8 *pixels = video_frame_allocate (&padded, &info);
  g_autofree float *expected = convert (&padded, &input);
  gsize size = sizeof (float) * 3 * 320 * 320, row_size = strides[0];

  for (gsize i = 0; i < G_N_ELEMENTS (strides); i++) {
    gsize last_row = (gsize) ABS (strides[i]) * (padded.height - 1);
    g_autofree guint8 *copy = g_malloc0 (last_row + row_size);
    guint8 *top = strides[i] < 0 ? copy + last_row : copy;
    ClikaFrame frame = {CLIKA_PIXEL_RGB, padded.width, padded.height, .planes = {top},
                        .strides = {strides[i]}};

    for (ptrdiff_t y = 0; y < frame.height; y++)
      memcpy (top + y * strides[i], pixels + y * padded.strides[0], row_size);

    g_autofree float *tensor = convert (&frame, &input);
    g_assert_cmpmem (tensor, size, expected, size);
  }
}

/* The centred placements are those of Ultralytics' LetterBox. */
static void
test_letterbox (void)
{
  static const struct {
    int width, height;
    double pixel_aspect_ratio;
    ClikaResize resize;
    int left, top, right, bottom;
  } cases[] = {
      {1280, 720, 0, CLIKA_RESIZE_LETTERBOX, 0, 140, 640, 500},
      {721, 1280, 0, CLIKA_RESIZE_LETTERBOX, 140, 0, 500, 640},
      {600, 400, 0, CLIKA_RESIZE_LETTERBOX, 0, 106, 640, 533},
      {720, 576, 64.0 / 45, CLIKA_RESIZE_LETTERBOX, 0, 140, 640, 500},
      {4000, 1, 0, CLIKA_RESIZE_LETTERBOX, 0, 319, 640, 320},
      {1280, 720, 0, CLIKA_RESIZE_LETTERBOX_CORNER, 0, 0, 640, 360},
      {1280, 640, 0, CLIKA_RESIZE_CROP, -320, 0, 960, 640},
      {1280, 720, 0, CLIKA_RESIZE_STRETCH, 0, 0, 640, 640},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    ClikaFrame frame = {CLIKA_PIXEL_RGB, cases[i].width, cases[i].height,
                        .pixel_aspect_ratio = cases[i].pixel_aspect_ratio};
    ClikaFrameInput input = plain_input (640, 640, cases[i].resize);
    g_autofree guint8 *pixels = paint (&frame, &red);
    g_autofree float *tensor = convert (&frame, &input);
    ClikaFrameMapping map;

    for (int y = 0; y < input.height; y++) {
      for (int x = 0; x < input.width; x++) {
        gboolean inside =
            x >= cases[i].left && x < cases[i].right && y >= cases[i].top && y < cases[i].bottom;

        g_assert_cmpfloat (element_at (tensor, &input, 1, x, y), ==, inside ? 0 : 114);
      }
    }
    clika_frame_get_mapping (&frame, &input, &map);
    g_assert_cmpfloat_with_epsilon (cases[i].left * map.scale_x + map.offset_x, 0, 0.01);
    g_assert_cmpfloat_with_epsilon (cases[i].top * map.scale_y + map.offset_y, 0, 0.01);
    g_assert_cmpfloat_with_epsilon (cases[i].right * map.scale_x + map.offset_x, frame.width, 0.01);
    g_assert_cmpfloat_with_epsilon (cases[i].bottom * map.scale_y + map.offset_y, frame.height,
                                    0.01);
  }
}

static void
test_channel_order (void)
{
  for (ClikaPixelFormat format = 0; format < G_N_ELEMENTS (video_formats); format++) {
    ClikaFrame frame = {format, .width = 6, .height = 4};
    g_autofree guint8 *pixels = paint (&frame, &red);

    for (int bgr = 0; bgr < 2 && format != CLIKA_PIXEL_GRAY8; bgr++) {
      ClikaFrameInput input = {1, 1, .color = bgr ? CLIKA_COLOR_BGR : CLIKA_COLOR_RGB,
                               .std = {1, 1, 1}};
      g_autofree float *tensor = convert (&frame, &input);

      for (int c = 0; c < 3; c++)
        g_assert_cmpfloat_with_epsilon (tensor[c], c == 2 * bgr ? 255 : 0, 1);
    }
  }
}

static void
test_normalization (void)
{
  static const guint8 pixel[] = {200, 100, 50};
  static const float expected[][6] = {{95, 50, 20, 22.5, 2.5, 10}, {20, 50, 20, 22.5, 21.25, 10}};
  ClikaFrame frame = {CLIKA_PIXEL_RGB, 1, 1, .planes = {pixel}, .strides = {3}};

  for (ClikaColor color = CLIKA_COLOR_RGB; color <= CLIKA_COLOR_BGR; color++) {
    ClikaFrameInput input = {2,
                             1,
                             FALSE,
                             color,
                             CLIKA_RESIZE_LETTERBOX_CORNER,
                             .mean = {10, 20, 30},
                             .std = {2, 4, 8},
                             .fill = 110};
    g_autofree float *tensor = convert (&frame, &input);

    g_assert_cmpmem (tensor, sizeof expected[0], expected[color], sizeof expected[0]);
  }
}

/* Limited range leaves room for values that no RGB colour has. */
static void
test_clamping (void)
{
  static const guint8 luma[] = {0, 255}, chroma[] = {128, 128};
  ClikaFrame frame = {CLIKA_PIXEL_NV12, 2, 1, .planes = {luma, chroma}, .strides = {2, 2}};
  ClikaFrameInput input = plain_input (2, 1, CLIKA_RESIZE_STRETCH);
  g_autofree float *tensor = convert (&frame, &input);

  for (int i = 0; i < 6; i++)
    g_assert_cmpfloat (tensor[i], ==, i % 2 * 255);
}

static void
assert_refused (const ClikaFrame *frame, const ClikaFrameInput *input, const char *cause)
{
  g_autoptr (GError) error = NULL;
  ClikaFrameSampling sampling;

  g_assert_false (clika_frame_sampling_init (&sampling, frame, input, &error));
  g_assert_nonnull (strstr (error->message, cause));
}

static void
test_refusals (void)
{
  static const guint8 plane[16];
  ClikaFrameInput input = plain_input (8, 8, CLIKA_RESIZE_STRETCH);
  static const struct {
    const char *cause;
    ClikaFrame frame;
  } frames[] = {
      {"pixel format", {99, 3, 3, .planes = {plane}, .strides = {3}}},
      {"empty", {CLIKA_PIXEL_GRAY8, 0, 3, .planes = {plane}, .strides = {3}}},
      {"at most", {CLIKA_PIXEL_GRAY8, 3, G_MAXINT, .planes = {plane}, .strides = {3}}},
      {"no plane 1", {CLIKA_PIXEL_NV12, 3, 3, .planes = {plane}, .strides = {3}}},
      {"plane 1 has a stride",
       {CLIKA_PIXEL_NV12, 3, 3, .planes = {plane, plane}, .strides = {3, 3}}},
      {"crop", {CLIKA_PIXEL_GRAY8, 3, 3, .planes = {plane}, .strides = {3}, .crop = {1, 0, 3, 3}}},
      {"crop",
       {CLIKA_PIXEL_GRAY8, 3, 3, .planes = {plane}, .strides = {3},
        .crop = {0, G_MAXINT, 1, G_MAXINT}}},
      {"aspect ratio",
       {CLIKA_PIXEL_GRAY8, 3, 3, .planes = {plane}, .strides = {3}, .pixel_aspect_ratio = NAN}},
      {"luma weights",
       {CLIKA_PIXEL_GRAY8, 3, 3, .planes = {plane}, .strides = {3}, .kr = 0.5, .kb = 0.5}},
  };
  ClikaFrame good = {CLIKA_PIXEL_GRAY8, 3, 3, .planes = {plane}, .strides = {3}};

  for (gsize i = 0; i < G_N_ELEMENTS (frames); i++)
    assert_refused (&frames[i].frame, &input, frames[i].cause);
  input.std[2] = 0;
  assert_refused (&good, &input, "std");
  input.width = 0;
  assert_refused (&good, &input, "empty");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/frame/formats", test_formats);
  g_test_add_func ("/frame/stride", test_stride);
  g_test_add_func ("/frame/letterbox", test_letterbox);
  g_test_add_func ("/frame/channel-order", test_channel_order);
  g_test_add_func ("/frame/normalization", test_normalization);
  g_test_add_func ("/frame/clamping", test_clamping);
  g_test_add_func ("/frame/refusals", test_refusals);
  return g_test_run ();
}
