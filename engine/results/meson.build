engine_sources += files(
  'builder.c',
  'geometry.c',
  'label-filter.c',
  'labels.c',
  'map.c',
  'pack.c',
  'results.c',
  'storage.c',
)
