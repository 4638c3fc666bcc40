project('clika', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DCLIKA_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wvla', '-Wmissing-prototypes', language: 'c')

# Internal headers are included by their path from here: "engine/graph/graph.h".
root_include = include_directories('.')
m_dep = cc.find_library('m')
glib_dep = dependency('glib-2.0', version: '>= 2.74')
gst_version = '>= 1.22'
gst_dep = dependency('gstreamer-1.0', version: gst_version)
system_libdir = gst_dep.get_variable('libdir')
fs = import('fs')
pkgconfig = import('pkgconfig')

# In both libraries' sonames. It rises with a release that breaks programs which are already built.
abi_version = 0
libdir = get_option('prefix') / get_option('libdir')
docdir = get_option('datadir') / 'doc/clika'

# What a user needs, without the tests.
product = []
# Each installed file that is looked for at run time, and the folder where the system looks.
wanted_in = {}

subdir('kernels')
subdir('engine')
subdir('elements')
subdir('plugin')
subdir('pipelines')
alias_target('product', product)

install_data('README.md', 'CHANGELOG.md', install_dir: docdir)
install_subdir('docs', install_dir: docdir)

# A distribution's GStreamer and PyGObject do not look in /usr/local, and its dynamic linker only
# after ldconfig, if at all. Links make the default prefix work with no environment variable.
is_linked = get_option('prefix') == '/usr/local'
foreach path, folder : wanted_in
  if is_linked and fs.parent(path) != folder
    install_symlink(fs.name(path), pointing_to: path, install_dir: folder)
  endif
endforeach

if get_option('tests')
  subdir('tests')
endif

summary({
  'CUDA module': cuda_objects.length() > 0,
  'Python binding': has_python_binding,
  'Tests (-Dtests=true)': get_option('tests'),
  'Prefix': get_option('prefix') + (is_linked ? ', with links to it where the system looks' : ''),
}, bool_yn: true)
