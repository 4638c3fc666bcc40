engine_sources += files(
  'device.c',
  'elementwise.c',
  'frames.c',
  'images.c',
  'kernels.c',
  'operands.c',
  'precision.c',
  'products.c',
  'rows.c',
)
