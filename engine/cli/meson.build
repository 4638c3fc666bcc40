product += executable('clika',
  'bench.c', 'inputs.c', 'inspect.c', 'main.c', 'profile.c', 'run.c',
  dependencies: clika_dep,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
  install: true)
install_man('clika.1')
