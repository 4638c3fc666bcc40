elements_test_deps = [
  gstclika_dep,
  m_dep,
  dependency('gstreamer-check-1.0', version: gst_version),
  dependency('gstreamer-app-1.0', version: gst_version),
]
elements_test_support = static_library('elements-test-support', 'models.c', 'support.c',
  dependencies: elements_test_deps)

sanitizer_sources = get_option('b_sanitize') == 'thread' ? files('thread-sanitizer.c') : []
# GStreamer's scanner cannot load a plugin that needs a sanitizer, so the tests do that themselves.
plugin_environment = (get_option('b_sanitize') == 'none' ? {'GST_PLUGIN_PATH': plugin_dir}
  : {'GST_PLUGIN_PATH': '', 'CLIKA_TEST_PLUGIN': gstclika_plugin.full_path()})

elements_test_needs = [gstclika_plugin]
elements_tests = {'decode': [], 'infer': [], 'lifecycle': [], 'meta': [], 'overlay': [], 'sink': []}
elements_tests += {'regions': [], 'sound': []}
elements_tests += {'memory': [dependency('gstreamer-allocators-1.0')], 'streams': []}
# The sanitizers replace malloc() too, and make system calls of their own.
if get_option('b_sanitize') == 'none'
  elements_tests += {'data-path': [], 'system-calls': []}
endif
mosquitto = find_program('mosquitto', dirs: '/usr/sbin', required: false)
if mosquitto.found()
  elements_tests += {'mqtt': [
    dependency('gio-2.0'),
    declare_dependency(compile_args: '-DMOSQUITTO="@0@"'.format(mosquitto.full_path())),
  ]}
endif
# Not an older one from another installation.
rtsp_server_dep = dependency('gstreamer-rtsp-server-1.0', required: false,
  version: '>= 1.' + gst_video_dep.version().split('.')[1])
if rtsp_server_dep.found()
  rtsp_camera = executable('rtsp-camera', 'rtsp-camera.c', sanitizer_sources,
    dependencies: rtsp_server_dep, export_dynamic: true)
  elements_tests += {'rtsp': [rtsp_server_dep]}
  elements_tests += {'cameras': [
    dependency('gio-2.0'),
    declare_dependency(compile_args: '-DRTSP_CAMERA="@0@"'.format(rtsp_camera.full_path())),
  ]}
  elements_test_needs += rtsp_camera
endif

test('elements-location',
  executable('test-location', 'test-location.c', dependencies: elements_dep), suite: 'elements')

sanitizer_sources += (get_option('b_sanitize').contains('address')
  ? files('address-sanitizer.c') : [])
foreach name, deps : elements_tests
  test('elements-' + name,
    executable('test-' + name, 'test-' + name + '.c',
      sanitizer_sources,
      link_with: elements_test_support,
      dependencies: elements_test_deps + deps,
      export_dynamic: true),
    depends: elements_test_needs,
    env: plugin_environment + {
      'CK_DEFAULT_TIMEOUT': '240',
      'G_SLICE': 'always-malloc',
      'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
    },
    suite: name in ['rtsp', 'cameras'] ? ['elements', 'rtsp'] : ['elements'],
    timeout: 600)
endforeach
