
foreach name : ['decoders', 'labels', 'results', 'settings', 'symbols', 'threads', 'tracker']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: clika_internal_dep),
    suite: 'engine')
endforeach

test('frame-input', executable('test-frame', 'test-frame.c',
    dependencies: [clika_internal_dep, dependency('gstreamer-video-1.0')]),
  suite: 'engine')

# For test_operators.py and test_control_flow.py.
executable('run-series', 'run-series.c', dependencies: clika_internal_dep,
  link_args: '-Wl,--wrap=posix_memalign,--wrap=g_malloc,--wrap=g_malloc_n,--wrap=g_malloc0_n')

# For test_operator_manual.py.
executable('list-operators', 'list-operators.c', dependencies: clika_internal_dep)

foreach name : ['analyzer', 'stages', 'requests']
  test(name, executable('test-' + name, 'test-' + name + '.c', '../elements/models.c',
      include_directories: root_include, dependencies: clika_dep),
    suite: 'engine')
endforeach
executable('transcribe', 'transcribe.c', dependencies: [clika_dep, dependency('json-glib-1.0')])

test('scheduling', executable('test-scheduling', 'test-scheduling.c', '../elements/models.c',
    dependencies: clika_internal_dep),
  suite: 'engine')
# For test_batches.py.
executable('run-batch', 'run-batch.c', dependencies: clika_dep)
