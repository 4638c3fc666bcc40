gstclika_plugin = shared_module('gstclika', 'plugin.c', 'tracer.c',
  dependencies: elements_dep,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0')
plugin_dir = meson.current_build_dir()
