foreach name : ['eager', 'operators', 'symbolic', 'tensors']
  test('api-' + name, executable('test-' + name, 'test-' + name + '.c', 'support.c',
      dependencies: clika_dep),
    suite: 'engine')
endforeach

# For test_programs.py.
executable('test-models', 'test-models.c', 'support.c', dependencies: clika_dep)
executable('objects', '../../pipelines/objects.c',
  dependencies: [gstclika_dep, dependency('gstreamer-app-1.0')])
