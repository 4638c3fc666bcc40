engine_deps += dependency('libprotobuf-c')
engine_sources += custom_target('onnx-proto',
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [find_program('protoc-c', native: true), '--proto_path=@CURRENT_SOURCE_DIR@',
            '--c_out=@OUTDIR@', '@INPUT@'])
engine_sources += files(
  'file.c',
  'function.c',
  'node.c',
  'outline.c',
  'reader.c',
  'signature.c',
  'sort.c',
  'sparse.c',
  'stored.c',
  'tensor.c',
  'unsupported.c',
)
