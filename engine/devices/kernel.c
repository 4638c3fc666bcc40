#include "engine/devices/kernel.h"

ClikaLayoutRule
clika_inputs_dense (G_GNUC_UNUSED const ClikaNode *node, G_GNUC_UNUSED guint index)
{
  return CLIKA_LAYOUT_DENSE;
}

ClikaLayoutRule
clika_inputs_pixels (G_GNUC_UNUSED const ClikaNode *node, G_GNUC_UNUSED guint index)
{
  return CLIKA_LAYOUT_PIXELS;
}

ClikaLayoutRule
clika_inputs_any (G_GNUC_UNUSED const ClikaNode *node, G_GNUC_UNUSED guint index)
{
  return CLIKA_LAYOUT_ANY;
}
