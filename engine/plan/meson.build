engine_sources += files('arena.c', 'choose-layouts.c', 'compile.c', 'execution.c', 'feeds.c',
  'place-values.c', 'plan.c', 'storage.c', 'weights.c')
