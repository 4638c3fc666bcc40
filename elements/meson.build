gst_video_dep = dependency('gstreamer-video-1.0', version: gst_version)
gst_audio_dep = dependency('gstreamer-audio-1.0', version: gst_version)
gstclika_include = include_directories('include')

# What the library and the plugin both contain.
shared_glue = static_library('clika-glue', 'common/digits.c', 'common/json.c', 'common/picture.c',
  'interop/nnstreamer.c',
  include_directories: [gstclika_include, root_include],
  dependencies: [clika_dep, gst_video_dep, m_dep],
  gnu_symbol_visibility: 'hidden',
  pic: true)

# The types that it registers cannot be taken back, hence nodelete.
libgstclika = shared_library('gstclika-1.0', 'meta/meta.c', 'meta/register.c', 'meta/sound.c',
  'python/results.c', 'sample/sample.c',
  link_with: shared_glue,
  include_directories: [gstclika_include, root_include],
  dependencies: [clika_dep, gst_audio_dep, gst_video_dep, m_dep],
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-z,nodelete',
  version: meson.project_version(),
  soversion: abi_version,
  install_rpath: '$ORIGIN',
  install: true)
wanted_in += {libdir / 'libgstclika-1.0.so.@0@'.format(abi_version): system_libdir}
install_subdir('include/gst', install_dir: get_option('includedir'))
pkgconfig.generate(libgstclika,
  description: 'The results that Clika\'s GStreamer elements attach to buffers',
  requires: [libclika, gst_video_dep])
gstclika_dep = declare_dependency(link_with: libgstclika, include_directories: gstclika_include,
  dependencies: [clika_dep, gst_video_dep])

# Only its header: the library is opened when a location asks for it.
cc.has_header('mosquitto.h', required: true)

elements_deps = [
  gstclika_dep,
  m_dep,
  gst_audio_dep,
  dependency('gstreamer-allocators-1.0', version: gst_version),
  dependency('gstreamer-base-1.0', version: gst_version),
  dependency('gio-2.0'),
  dependency('gmodule-no-export-2.0'),
  dependency('pangocairo'),
]
elements = static_library('clika-elements',
  'audio/audio.c',
  'audio/converter.c',
  'common/backoff.c',
  'common/cuda.c',
  'common/download.c',
  'common/element.c',
  'common/foreground.c',
  'common/location.c',
  'common/memfd.c',
  'common/pool.c',
  'common/properties.c',
  'common/sound.c',
  'decode/base.c',
  'decode/camera.c',
  'decode/decode.c',
  'decode/exif.c',
  'decode/input.c',
  'decode/nvdec.c',
  'decode/reader.c',
  'decode/relay.c',
  'decode/stills.c',
  'decode/upright.c',
  'infer/allocation.c',
  'infer/handler.c',
  'infer/infer.c',
  'infer/input.c',
  'infer/outlet.c',
  'infer/output.c',
  'infer/pictures.c',
  'infer/properties.c',
  'infer/queue.c',
  'infer/settings.c',
  'infer/sound.c',
  'infer/stats.c',
  'infer/tensors.c',
  'interop/analytics.c',
  'interop/export.c',
  'interop/frame-tensors.c',
  'interop/import.c',
  'interop/sound-tensors.c',
  'interop/tensor-meta.c',
  'overlay/blur.c',
  'overlay/brush.c',
  'overlay/canvas.c',
  'overlay/overlay.c',
  'overlay/painter.c',
  'overlay/samples.c',
  'overlay/sheet.c',
  'overlay/smear.c',
  'overlay/stencils.c',
  'overlay/stroke.c',
  'render/frames.c',
  'render/picture.c',
  'render/render.c',
  'render/sound.c',
  'render/text.c',
  'sink/broker.c',
  'sink/destination.c',
  'sink/output.c',
  'sink/publisher.c',
  'sink/sink.c',
  'sink/snapshot.c',
  'track/track.c',
  include_directories: root_include,
  dependencies: elements_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true)
elements_dep = declare_dependency(link_with: [elements, shared_glue],
  include_directories: root_include, dependencies: elements_deps)

subdir('python')
