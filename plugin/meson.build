gstclika_plugin = shared_module('gstclika', 'plugin.c', 'tracer.c',
  dependencies: elements_dep,
  gnu_symbol_visibility: 'hidden',
  install_rpath: '$ORIGIN/..',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0')
product += gstclika_plugin
wanted_in += {libdir / 'gstreamer-1.0/libgstclika.so': gst_dep.get_variable('pluginsdir')}

plugin_dir = meson.current_build_dir()
meson.add_devenv({'GST_PLUGIN_PATH': plugin_dir}, method: 'prepend')
