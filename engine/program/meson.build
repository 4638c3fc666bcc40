engine_sources += files(
  'interpret.c',
  'origin.c',
  'partition.c',
  'planned.c',
  'runner.c',
  'stage.c',
)
