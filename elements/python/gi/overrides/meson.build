typelib += import('fs').copyfile('Clika.py',
  install: true,
  install_dir: import('python').find_installation().get_install_dir() / 'gi/overrides')
