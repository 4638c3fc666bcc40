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

subdir('kernels')
subdir('engine')
subdir('elements')
subdir('plugin')

# What a user needs, without the tests.
product = [gstclika_plugin, clika_tool]
product += cuda_module
product += typelib
alias_target('product', product)

if get_option('tests')
  subdir('tests')
endif
