/* The inputs and params of the normalisations. */
#pragma once

#include "engine/graph/graph.h"

/* BatchNormalization has all five, the last four of shape [C]. The others have the first three,
 * and LayerNormalization's bias is optional. */
enum {
  CLIKA_NORM_INPUT,
  CLIKA_NORM_SCALE,
  CLIKA_NORM_BIAS,
  CLIKA_NORM_MEAN,
  CLIKA_NORM_VARIANCE,
};

typedef struct {
  float epsilon;
} ClikaBatchNormParams;

/* Also for InstanceNormalization, with one channel in each group. */
typedef struct {
  float epsilon;
  gint64 channels_in_group;
  gboolean scales_groups; /* scale and bias have an entry for each group, not for each channel */
} ClikaGroupNormParams;

/* Also for RMSNormalization, which takes the mean to be zero and has no bias.
 *
 * Scale and bias broadcast to the input. Outputs 1 and 2, which are optional, are the mean and
 * the inverse of the standard deviation. */
typedef struct {
  float epsilon;
  guint axis; /* this one and all after it are normalised as one */
  gboolean keeps_mean;
} ClikaLayerNormParams;

/* LRN. */
typedef struct {
  float alpha, beta, bias;
  gint64 size;
} ClikaResponseParams;
