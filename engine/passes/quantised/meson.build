engine_sources += files('integer-sums.c', 'layers.c', 'lower.c', 'skip-rounding.c',
  'stay-in-bytes.c', 'tables.c')
