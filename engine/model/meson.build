engine_sources += files(
  'batcher.c',
  'edit.c',
  'file.c',
  'hub.c',
  'model.c',
  'outliers.c',
  'placement.c',
  'profile.c',
  'request.c',
)
engine_deps += dependency('json-glib-1.0')
