#include "engine/media/frame.h"

#include <float.h>
#include <math.h>

#include "engine/core/error.h"

#define BT601_KR 0.299
#define BT601_KB 0.114
#define MAX_PIXEL_ASPECT_RATIO 1000.0

typedef enum {
  MODEL_YUV,
  MODEL_GRAY,
  MODEL_RGB,
} ColorModel;

typedef struct {
  const char *name;
  ColorModel model;
  int bits; /* 8; 10, the lower of two bytes' 16; or 16, of which the upper ten are read */
  int chroma_shift_x, chroma_shift_y; /* 1 where chroma has half the luma's samples */
  struct {
    int plane, offset, step;
  } components[3]; /* Y, U, V or R, G, B */
} PixelLayout;

static const PixelLayout layouts[] = {
    [CLIKA_PIXEL_NV12] = {"NV12", MODEL_YUV, 8, 1, 1, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    [CLIKA_PIXEL_NV21] = {"NV21", MODEL_YUV, 8, 1, 1, {{0, 0, 1}, {1, 1, 2}, {1, 0, 2}}},
    [CLIKA_PIXEL_I420] = {"I420", MODEL_YUV, 8, 1, 1, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [CLIKA_PIXEL_YV12] = {"YV12", MODEL_YUV, 8, 1, 1, {{0, 0, 1}, {2, 0, 1}, {1, 0, 1}}},
    [CLIKA_PIXEL_Y42B] = {"Y42B", MODEL_YUV, 8, 1, 0, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [CLIKA_PIXEL_Y444] = {"Y444", MODEL_YUV, 8, 0, 0, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [CLIKA_PIXEL_YUY2] = {"YUY2", MODEL_YUV, 8, 1, 0, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
    [CLIKA_PIXEL_UYVY] = {"UYVY", MODEL_YUV, 8, 1, 0, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
    [CLIKA_PIXEL_P010] = {"P010", MODEL_YUV, 16, 1, 1, {{0, 0, 2}, {1, 0, 4}, {1, 2, 4}}},
    [CLIKA_PIXEL_GRAY8] = {"GRAY8", MODEL_GRAY, 8, 0, 0, {{0, 0, 1}}},
    [CLIKA_PIXEL_RGB] = {"RGB", MODEL_RGB, 8, 0, 0, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
    [CLIKA_PIXEL_BGR] = {"BGR", MODEL_RGB, 8, 0, 0, {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    [CLIKA_PIXEL_RGBX] = {"RGBx", MODEL_RGB, 8, 0, 0, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}},
    [CLIKA_PIXEL_BGRX] = {"BGRx", MODEL_RGB, 8, 0, 0, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}},
    [CLIKA_PIXEL_XRGB] = {"xRGB", MODEL_RGB, 8, 0, 0, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
    [CLIKA_PIXEL_XBGR] = {"xBGR", MODEL_RGB, 8, 0, 0, {{0, 3, 4}, {0, 2, 4}, {0, 1, 4}}},
    [CLIKA_PIXEL_Y444_16] = {"Y444_16", MODEL_YUV, 16, 0, 0, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}},
    [CLIKA_PIXEL_GBR] = {"GBR", MODEL_RGB, 8, 0, 0, {{2, 0, 1}, {0, 0, 1}, {1, 0, 1}}},
    [CLIKA_PIXEL_GBR_16] = {"GBR_16", MODEL_RGB, 16, 0, 0, {{2, 0, 2}, {0, 0, 2}, {1, 0, 2}}},
    [CLIKA_PIXEL_I420_10] = {"I420_10", MODEL_YUV, 10, 1, 1, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}},
    [CLIKA_PIXEL_I422_10] = {"I422_10", MODEL_YUV, 10, 1, 0, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}},
    [CLIKA_PIXEL_Y444_10] = {"Y444_10", MODEL_YUV, 10, 0, 0, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}},
};

/* Along one axis: the crop, and where the input has it. With CLIKA_RESIZE_CROP it overhangs. */
typedef struct {
  int crop_start, crop_size;
  double start, size;
} Placement;

static int
count_components (const PixelLayout *layout)
{
  return layout->model == MODEL_GRAY ? 1 : 3;
}

static int
get_sample_size (const PixelLayout *layout)
{
  return layout->bits > 8 ? 2 : 1;
}

static int
count_channels (const ClikaFrameInput *input)
{
  return input->color == CLIKA_COLOR_GRAY ? 1 : 3;
}

static gboolean
check_size (const char *what, int width, int height, GError **error)
{
  if (width < 1 || height < 1)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the %s is %dx%d, which is empty", what, width,
                       height);
  if (width > CLIKA_FRAME_MAX_SIZE || height > CLIKA_FRAME_MAX_SIZE)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "the %s is %dx%d; a side may be at most %d", what,
                       width, height, CLIKA_FRAME_MAX_SIZE);
  return TRUE;
}

static gboolean
check_planes (const ClikaFrame *frame, GError **error)
{
  const PixelLayout *layout = &layouts[frame->format];

  for (int c = 0; c < count_components (layout); c++) {
    int plane = layout->components[c].plane;
    int last = (frame->width - 1) >> (c ? layout->chroma_shift_x : 0);
    int row_size =
        layout->components[c].offset + last * layout->components[c].step + get_sample_size (layout);

    if (!frame->planes[plane])
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "the %s frame has no plane %d", layout->name,
                         plane);
    if (ABS ((gint64) frame->strides[plane]) < row_size)
      return CLIKA_FAIL (error, INVALID_ARGUMENT,
                         "plane %d has a stride of %d bytes, too few for %d pixels of %s", plane,
                         frame->strides[plane], frame->width, layout->name);
  }
  return TRUE;
}

static gboolean
check_frame (const ClikaFrame *frame, GError **error)
{
  double ratio = frame->pixel_aspect_ratio;

  if ((guint) frame->format >= G_N_ELEMENTS (layouts))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "%u is not a pixel format", (guint) frame->format);
  if (!check_size ("frame", frame->width, frame->height, error) || !check_planes (frame, error))
    return FALSE;
  if (frame->crop.width != 0 &&
      (frame->crop.x < 0 || frame->crop.y < 0 || frame->crop.width < 0 || frame->crop.height < 1 ||
       frame->crop.width > frame->width - frame->crop.x ||
       frame->crop.height > frame->height - frame->crop.y))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "the crop of %dx%d at (%d, %d) is not a part of the %dx%d frame",
                       frame->crop.width, frame->crop.height, frame->crop.x, frame->crop.y,
                       frame->width, frame->height);
  if (ratio != 0 && !(ratio >= 1 / MAX_PIXEL_ASPECT_RATIO && ratio <= MAX_PIXEL_ASPECT_RATIO))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "the pixel aspect ratio must lie between 1/%d and %d",
                       (int) MAX_PIXEL_ASPECT_RATIO, (int) MAX_PIXEL_ASPECT_RATIO);
  if (!(frame->kr >= 0 && frame->kb >= 0 && frame->kr + frame->kb < 1))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "the luma weights kr and kb must not be negative, and must sum to under 1");
  return TRUE;
}

gboolean
clika_frame_measure (const ClikaFrame *frame, int *width, int *height, GError **error)
{
  *width = frame->crop.width ? frame->crop.width : frame->width;
  *height = frame->crop.width ? frame->crop.height : frame->height;
  return check_frame (frame, error);
}

static gboolean
check_input (const ClikaFrameInput *input, GError **error)
{
  if (!check_size ("model's input", input->width, input->height, error))
    return FALSE;
  if ((guint) input->color > CLIKA_COLOR_GRAY)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "%u is not a color order", (guint) input->color);
  if ((guint) input->resize > CLIKA_RESIZE_CROP)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "%u is not a way to resize", (guint) input->resize);
  if (!isfinite (input->fill))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the fill value is not finite");
  for (int c = 0; c < count_channels (input); c++)
    if (!isfinite (input->mean[c]) || !isnormal (input->std[c]))
      return CLIKA_FAIL (error, INVALID_ARGUMENT,
                         "channel %d needs a finite mean, and a finite std other than 0", c);
  return TRUE;
}

/* Rounds as Ultralytics does: sizes half to even, and the odd pixel of a border last. */
static void
fit_axis (Placement *axis, double size, int input_size, ClikaResize resize)
{
  axis->size = MAX (nearbyint (size), 1);
  if (resize != CLIKA_RESIZE_LETTERBOX_CORNER)
    axis->start = trunc ((input_size - axis->size) / 2);
}

static void
place (const ClikaFrame *frame, const ClikaFrameInput *input, Placement *x, Placement *y)
{
  *x = (Placement){0, frame->width, 0, input->width};
  *y = (Placement){0, frame->height, 0, input->height};
  if (frame->crop.width != 0) {
    *x = (Placement){frame->crop.x, frame->crop.width, 0, input->width};
    *y = (Placement){frame->crop.y, frame->crop.height, 0, input->height};
  }
  if (input->resize == CLIKA_RESIZE_STRETCH)
    return;

  double width = x->crop_size * (frame->pixel_aspect_ratio != 0 ? frame->pixel_aspect_ratio : 1);
  double height = y->crop_size;
  double zoom = input->resize == CLIKA_RESIZE_CROP
                    ? MAX (input->width / width, input->height / height)
                    : MIN (input->width / width, input->height / height);

  fit_axis (x, width * zoom, input->width, input->resize);
  fit_axis (y, height * zoom, input->height, input->resize);
}

void
clika_frame_get_mapping (const ClikaFrame *frame, const ClikaFrameInput *input,
                         ClikaFrameMapping *mapping)
{
  if (!frame || !input || !mapping)
    return;

  Placement x, y;

  place (frame, input, &x, &y);
  *mapping = (ClikaFrameMapping){
      .scale_x = (float) (x.crop_size / x.size),
      .scale_y = (float) (y.crop_size / y.size),
      .offset_x = (float) (-x.start * x.crop_size / x.size),
      .offset_y = (float) (-y.start * y.crop_size / y.size),
      .width = (float) x.crop_size,
      .height = (float) y.crop_size,
  };
}

/* Describes an axis that has a sample for every 1 << @shift pixels. Returns the first of those
 * that cover the crop. */
static ptrdiff_t
describe_axis (ClikaFrameAxis *axis, const Placement *placement, int shift, gboolean cosited)
{
  int first = placement->crop_start >> shift;
  int last = (placement->crop_start + placement->crop_size - 1) >> shift;
  double step = placement->crop_size / placement->size;
  double pixel = placement->crop_start + (MAX (-placement->start, 0) + 0.5) * step - 0.5;
  double siting = shift && !cosited ? 0.5 : 0;

  axis->start = llround (ldexp (ldexp (pixel - siting, -shift) - first, CLIKA_FRAME_POSITION_BITS));
  axis->step = llround (ldexp (step, CLIKA_FRAME_POSITION_BITS - shift));
  axis->size = last - first + 1;
  return first;
}

static void
describe_geometry (ClikaFrameSampling *sampling, const ClikaFrame *frame,
                   const ClikaFrameInput *input)
{
  const PixelLayout *layout = &layouts[frame->format];
  Placement x, y;

  place (frame, input, &x, &y);
  sampling->left = (int32_t) MAX (x.start, 0);
  sampling->top = (int32_t) MAX (y.start, 0);
  sampling->width = (int32_t) MIN (x.size, input->width);
  sampling->height = (int32_t) MIN (y.size, input->height);

  for (int c = 0; c < sampling->n_components; c++) {
    ClikaFrameComponent *component = &sampling->components[c];
    int plane = layout->components[c].plane;
    ptrdiff_t column =
        describe_axis (&component->x, &x, c ? layout->chroma_shift_x : 0, frame->chroma_cosited_x);
    ptrdiff_t row =
        describe_axis (&component->y, &y, c ? layout->chroma_shift_y : 0, frame->chroma_cosited_y);

    component->stride = frame->strides[plane];
    component->step = layout->components[c].step;
    component->data = frame->planes[plane] + row * component->stride + column * component->step +
                      layout->components[c].offset;
  }
}

/* One output channel in 0..255, as weights of the three samples and a constant. */
typedef struct {
  double terms[4];
} Mix;

static void
get_rgb_mixes (const ClikaFrame *frame, Mix rgb[3])
{
  const PixelLayout *layout = &layouts[frame->format];
  gboolean has_matrix = frame->kr != 0 || frame->kb != 0;
  double kr = has_matrix ? frame->kr : BT601_KR, kb = has_matrix ? frame->kb : BT601_KB;
  double kg = 1 - kr - kb;
  /* The samples that make one 8-bit level. */
  double level = layout->bits > 8 ? 4 : 1;
  double full = 256 * level - 1;
  double luma = 255 / (frame->full_range ? full : 219 * level);
  double chroma = layout->model == MODEL_GRAY ? 0 : 255 / (frame->full_range ? full : 224 * level);
  double black = frame->full_range ? 0 : 16 * level;
  double from_u[3] = {0, -2 * kb * (1 - kb) / kg, 2 * (1 - kb)};
  double from_v[3] = {2 * (1 - kr), -2 * kr * (1 - kr) / kg, 0};

  for (int c = 0; c < 3; c++) {
    double u = from_u[c] * chroma, v = from_v[c] * chroma, own = 255 / full;

    rgb[c] = layout->model == MODEL_RGB
                 ? (Mix){{own * (c == 0), own * (c == 1), own * (c == 2), 0}}
                 : (Mix){{luma, u, v, -luma * black - (u + v) * 128 * level}};
  }
}

/* Gray has the weights of BT.601 whatever the frame's matrix, as in OpenCV and Pillow. */
static Mix
mix_gray (const Mix rgb[3])
{
  Mix gray;

  for (int i = 0; i < 4; i++)
    gray.terms[i] = BT601_KR * rgb[0].terms[i] + (1 - BT601_KR - BT601_KB) * rgb[1].terms[i] +
                    BT601_KB * rgb[2].terms[i];
  return gray;
}

static void
describe_colors (ClikaFrameSampling *sampling, const ClikaFrame *frame,
                 const ClikaFrameInput *input)
{
  Mix rgb[3];

  get_rgb_mixes (frame, rgb);
  for (int c = 0; c < count_channels (input); c++) {
    Mix mix = input->color == CLIKA_COLOR_GRAY ? mix_gray (rgb)
                                               : rgb[input->color == CLIKA_COLOR_BGR ? 2 - c : c];

    for (int i = 0; i < 3; i++)
      sampling->matrix[c][i] = (float) mix.terms[i];
    sampling->offset[c] = (float) mix.terms[3];
    sampling->gain[c] = 1 / input->std[c];
    sampling->bias[c] = -input->mean[c] / input->std[c];
    sampling->fill[c] = (input->fill - input->mean[c]) / input->std[c];
  }
}

gboolean
clika_frame_sampling_init (ClikaFrameSampling *sampling, const ClikaFrame *frame,
                           const ClikaFrameInput *input, GError **error)
{
  if (!check_frame (frame, error) || !check_input (input, error))
    return FALSE;

  *sampling = (ClikaFrameSampling){
      .n_components = count_components (&layouts[frame->format]),
      .sample_size = get_sample_size (&layouts[frame->format]),
      .sample_shift = layouts[frame->format].bits == 16 ? 16 - 10 : 0,
      .on_device = frame->device != NULL,
  };
  describe_colors (sampling, frame, input);
  /* The gray of a BT.601 frame is its luma, which saves reading the chroma. */
  if (input->color == CLIKA_COLOR_GRAY &&
      fabsf (sampling->matrix[0][1]) + fabsf (sampling->matrix[0][2]) < FLT_EPSILON)
    sampling->n_components = 1;
  describe_geometry (sampling, frame, input);
  return TRUE;
}
