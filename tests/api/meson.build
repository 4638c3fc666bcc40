foreach name : ['eager', 'operators', 'symbolic', 'tensors']
  test('api-' + name, executable('test-' + name, 'test-' + name + '.c', 'support.c',
      dependencies: clika_dep),
    suite: 'engine')
endforeach
test('api-samples', executable('test-samples', 'test-samples.c', 'support.c',
    sanitizer_sources, dependencies: gstclika_dep),
  suite: 'elements')

# For test_programs.py.
foreach name : ['gpu', 'models']
  executable('test-' + name, 'test-' + name + '.c', 'support.c', dependencies: clika_dep)
endforeach
executable('objects', '../../pipelines/objects.c',
  dependencies: [gstclika_dep, dependency('gstreamer-app-1.0')])
