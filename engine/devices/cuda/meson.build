engine_sources += files('device.c', 'elementwise.c', 'images.c', 'operands.c', 'precision.c',
  'products.c', 'rows.c')
