engine_sources += files(
  'attention.c',
  'device.c',
  'elementwise.c',
  'frames.c',
  'images.c',
  'indices.c',
  'kernels.c',
  'operands.c',
  'precision.c',
  'products.c',
  'rows.c',
)
