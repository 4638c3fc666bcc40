engine_sources += files('arena.c', 'chain.c', 'choose-kernels.c', 'choose-layouts.c', 'compile.c',
  'execution.c', 'feeds.c', 'form-chains.c', 'place-values.c', 'plan.c', 'record.c', 'run.c', 'settle.c', 'storage.c',
  'weights.c')
engine_sources += files('survey.c')
engine_sources += files('band.c', 'borders.c', 'screen.c')
