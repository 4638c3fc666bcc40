# In a build that is not installed, this folder serves as GI_TYPELIB_PATH and as PYTHONPATH.
typelib = import('gnome').generate_gir(libgstclika,
  sources: 'binding.h',
  namespace: 'Clika',
  nsversion: '1.0',
  includes: 'Gst-1.0',
  include_directories: [gstclika_include, engine_include, root_include],
  dependencies: gst_video_dep,
  extra_args: '--quiet',
  fatal_warnings: true,
  install: true)
subdir('gi/overrides')
