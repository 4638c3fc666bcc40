engine_sources += files(
  'blends.c',
  'fuse-rounding.c',
  'integer-sums.c',
  'layers.c',
  'lower.c',
  'skip-rounding.c',
  'spell-rounding.c',
  'stay-in-bytes.c',
  'tables.c',
)
