/* Pictures as a decoder leaves them, and how they become a model's input. These are plain
 * values, which the caller owns and any thread may use. */
#pragma once

#include <clika/device.h>

G_BEGIN_DECLS

/* The longest side of a frame or of a model's input, in pixels. */
#define CLIKA_FRAME_MAX_SIZE 65536

/* Planes are in GStreamer's order. "X" is a fourth byte, padding or alpha, which is ignored. */
typedef enum {
  CLIKA_PIXEL_NV12,
  CLIKA_PIXEL_NV21,
  CLIKA_PIXEL_I420,
  CLIKA_PIXEL_YV12,
  CLIKA_PIXEL_Y42B,
  CLIKA_PIXEL_Y444,
  CLIKA_PIXEL_YUY2,
  CLIKA_PIXEL_UYVY,
  CLIKA_PIXEL_P010, /* or any depth in the upper bits of 16, of which ten are read */
  CLIKA_PIXEL_GRAY8,
  CLIKA_PIXEL_RGB,
  CLIKA_PIXEL_BGR,
  CLIKA_PIXEL_RGBX,
  CLIKA_PIXEL_BGRX,
  CLIKA_PIXEL_XRGB,
  CLIKA_PIXEL_XBGR,
  CLIKA_PIXEL_I420_10, /* these three in the lower bits of 16 */
  CLIKA_PIXEL_I422_10,
  CLIKA_PIXEL_Y444_10,
  CLIKA_PIXEL_Y444_16,
  CLIKA_PIXEL_GBR, /* in planes */
  CLIKA_PIXEL_GBR_16,
} ClikaPixelFormat;

typedef struct {
  float x, y, width, height;
} ClikaBox;

/* A picture in memory that the caller keeps alive and unchanged while a request reads it. */
typedef struct {
  ClikaPixelFormat format;
  int width, height;
  int strides[3]; /* bytes from one row to the next; negative for a bottom-up picture */
  const guint8 *planes[3];
  /* The part to analyse, in pixels, which must lie inside; a width of 0 means the whole picture. */
  struct {
    int x, y, width, height;
  } crop;
  double pixel_aspect_ratio; /* a pixel's width over its height; 0 means square */
  double kr, kb;             /* the luma weights of the YUV matrix; both 0 means BT.601 */
  gboolean full_range;       /* for YUV and gray: 0..255, not 16..235 */
  /* Whether chroma samples lie on the even luma columns and rows, not between them. */
  gboolean chroma_cosited_x, chroma_cosited_y;
  /* NULL for system memory. Otherwise the planes are in a GPU's, with all writes to them complete,
   * and this is the device of the model. */
  const ClikaDevice *device;
} ClikaFrame;

typedef enum {
  CLIKA_RESIZE_STRETCH,
  CLIKA_RESIZE_LETTERBOX,        /* centred */
  CLIKA_RESIZE_LETTERBOX_CORNER, /* at the top left */
  CLIKA_RESIZE_CROP,             /* the centre, filling the input */
} ClikaResize;

typedef enum {
  CLIKA_COLOR_RGB,
  CLIKA_COLOR_BGR,
  CLIKA_COLOR_GRAY,
} ClikaColor;

/* What a model wants of a picture. Each element is (value - mean) / std, with values in 0..255
 * and channels in the order of @color. */
typedef struct {
  int width, height;
  gboolean channels_last; /* NHWC, not NCHW */
  ClikaColor color;
  ClikaResize resize;
  float mean[3], std[3];
  float fill; /* the value of letterbox borders, in 0..255 */
} ClikaFrameInput;

/* Maps a position in the model's input to the frame: frame = input * scale + offset. Frame
 * positions count from the corner of the crop. */
typedef struct {
  float scale_x, scale_y, offset_x, offset_y;
  float width, height; /* of the crop: what boxes are clipped to */
} ClikaFrameMapping;

/* Reads only the sizes, the crop, the pixel aspect ratio and the way of resizing. */
CLIKA_API void clika_frame_get_mapping (const ClikaFrame *frame, const ClikaFrameInput *input,
                                        ClikaFrameMapping *mapping);

G_END_DECLS
