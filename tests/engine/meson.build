
foreach name : ['decoders', 'labels', 'results', 'settings']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: clika_internal_dep),
    suite: 'engine')
endforeach
