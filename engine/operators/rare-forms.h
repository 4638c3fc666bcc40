/* The rare forms of some operators, which are graphs of the common forms. */
#pragma once

#include "engine/operators/builder.h"

/* Gemm of anything but two matrices of floats. */
gboolean clika_gemm_is_rare (ClikaNode *node);
gboolean clika_gemm_expand (ClikaBuilder *builder, ClikaNode *node, GError **error);

/* BatchNormalization with the batch's own statistics, or with statistics for each position. */
gboolean clika_batch_norm_is_rare (ClikaNode *node);
gboolean clika_batch_norm_expand (ClikaBuilder *builder, ClikaNode *node, GError **error);

/* Dropout in training mode. */
gboolean clika_dropout_is_rare (ClikaNode *node);
gboolean clika_dropout_expand (ClikaBuilder *builder, ClikaNode *node, GError **error);
