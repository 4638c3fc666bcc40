/* A batch of feature maps, wherever its elements lie. */
#pragma once

#include <stddef.h>

/* Strides count elements. Unless a kernel says otherwise, @channel_stride is 1 and the others are
 * free, so that an image can be some channels or pixels of a larger one. Nothing is aligned, and
 * what lies between its pixels belongs to someone else. */
typedef struct {
  void *data;
  ptrdiff_t batch, height, width, channels;
  ptrdiff_t batch_stride, row_stride, pixel_stride, channel_stride;
} ClikaImage;
