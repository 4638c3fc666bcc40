engine_sources += files('builder.c', 'geometry.c', 'label-filter.c', 'labels.c',
  'results.c', 'storage.c')
