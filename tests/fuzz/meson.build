# Elsewhere than in run.sh they are only compiled, so that they keep compiling.
foreach name, more : {'description': [], 'model': 'mutator.c', 'npy': []}
  build_target('fuzz-' + name, name + '.c', 'harness.c', more,
    target_type: get_option('fuzzers') ? 'executable' : 'static_library',
    link_args: get_option('fuzzers') ? '-fsanitize=fuzzer' : [],
    dependencies: clika_internal_dep)
endforeach
