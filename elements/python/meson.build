has_python_binding = false
introspection_dep = dependency('gobject-introspection-1.0', required: get_option('introspection'))
# The scanner runs the library, which a sanitizer's runtime would have to come before.
if not introspection_dep.found() or get_option('b_sanitize') != 'none'
  subdir_done()
endif

product += import('gnome').generate_gir(libgstclika,
  sources: ['binding.h', '../include/gst/clika/sample.h'],
  namespace: 'Clika',
  nsversion: '1.0',
  includes: 'Gst-1.0',
  include_directories: [gstclika_include, engine_include, root_include],
  dependencies: gst_video_dep,
  extra_args: '--quiet',
  fatal_warnings: true,
  install: true)
wanted_in += {libdir / 'girepository-1.0/Clika-1.0.typelib':
  introspection_dep.get_variable('typelibdir')}

# In a build that is not installed, this folder serves as GI_TYPELIB_PATH and as PYTHONPATH.
meson.add_devenv({'PYTHONPATH': meson.current_build_dir()}, method: 'prepend')
subdir('gi/overrides')
