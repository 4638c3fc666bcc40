clika_tool = executable('clika',
  'bench.c', 'inputs.c', 'inspect.c', 'main.c', 'profile.c', 'run.c',
  dependencies: clika_dep,
  install: true)
