engine_sources += files('device.c')
engine_sources += files(
  'copy.c',
  'elementwise.c',
  'frame.c',
  'normalization.c',
  'operands.c',
  'pool.c',
  'resize.c',
)
