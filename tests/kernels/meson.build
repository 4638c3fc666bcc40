# Each is test-NAME.c, and runs with every instruction set that the CPU has.
kernel_tests = [
  'attention',
  'convolution',
  'dispatch',
  'formula',
  'frame',
  'instance-norm',
  'int8',
  'matmul',
  'pool',
  'recurrent',
  'resize',
  'rows',
  'strided',
]

kernel_harness = static_library('kernel-harness', 'harness.c', dependencies: cpu_kernels_dep)
foreach name : kernel_tests
  test(name,
    executable('test-' + name, 'test-@0@.c'.format(name),
      link_with: kernel_harness,
      dependencies: cpu_kernels_dep),
    suite: 'kernels',
    timeout: 300)
endforeach

# Elsewhere than on Arm, the same tests check the NEON kernels under emulation.
arm_cc = find_program('aarch64-linux-gnu-gcc', required: false)
qemu = find_program('qemu-aarch64', required: false)
if host_machine.cpu_family() != 'aarch64' and arm_cc.found() and qemu.found()
  arm_compile = [arm_cc, '-std=c11', '-O2', '-Wall', '-Wextra', '-D_GNU_SOURCE',
    '-I', meson.project_source_root(), cpu_set_args['neon'],
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']
  arm_objects = []
  foreach source : cpu_set_sources + cpu_common_sources + files('harness.c')
    # Files in different folders may have one name.
    object = 'neon-@0@-@BASENAME@'.format(arm_objects.length())
    arm_objects += custom_target(input: source, output: object + '.o', depfile: object + '.d',
      command: arm_compile)
  endforeach
  foreach name : kernel_tests
    arm_main = custom_target(input: 'test-@0@.c'.format(name), output: 'neon-@BASENAME@.o',
      depfile: 'neon-@BASENAME@.d', command: arm_compile)
    arm_test = custom_target(input: [arm_main, arm_objects], output: 'test-@0@-neon'.format(name),
      command: [arm_cc, '-static', '@INPUT@', '-lm', '-o', '@OUTPUT@'])
    test(name + '-neon', qemu, args: arm_test, suite: 'neon', timeout: 600)
  endforeach
endif
