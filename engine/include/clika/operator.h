/* The table of operators that models, eager operations and the constant folder all go through. An
 * operator lives as long as the process, and all of this is thread-safe. */
#pragma once

#include <clika/context.h>
#include <clika/tensor.h>

G_BEGIN_DECLS

typedef struct ClikaOperator ClikaOperator;

/* Later versions may set other bits too. */
typedef enum {
  /* Output 0 is input 0's elements in the same row-major order, so it needs no kernel. */
  CLIKA_OPERATOR_RESHAPES = 1 << 0,
  /* Each output element depends on the inputs' elements at its own position, after broadcasting. */
  CLIKA_OPERATOR_ELEMENTWISE = 1 << 1,
  /* Made by the passes; a model cannot name it, and it has no handle. */
  CLIKA_OPERATOR_INTERNAL = 1 << 2,
  /* The size of some outputs depends on data. */
  CLIKA_OPERATOR_DATA_SIZED = 1 << 3,
  /* A model may leave output 0 out. The node then gets one that nothing reads. */
  CLIKA_OPERATOR_OPTIONAL_OUTPUTS = 1 << 8,
  /* Each run gives other results, so it is never folded. */
  CLIKA_OPERATOR_RANDOM = 1 << 9,
} ClikaOperatorTags;

typedef struct {
  const char *name;                          /* NULL for a NULL handle */
  guint min_inputs, max_inputs, max_outputs; /* G_MAXUINT is any number */
  ClikaOperatorTags tags;
} ClikaOperatorSchema;

/* "Add"; outside ONNX's own domain, "domain.Name". */
CLIKA_API const ClikaOperator *clika_operator_lookup (const char *name, GError **error);
CLIKA_API ClikaOperatorSchema clika_operator_get_schema (const ClikaOperator *op);

/* A key that has no kernel for a call falls back on the one before it. */
typedef enum {
  CLIKA_DISPATCH_AUTO, /* in a call: that of the context's device */
  CLIKA_DISPATCH_REFERENCE,
  CLIKA_DISPATCH_CPU,
  CLIKA_DISPATCH_CUDA,
} ClikaDispatchKey;

typedef enum {
  CLIKA_KERNEL_NONE, /* there is no such operator or key */
  CLIKA_KERNEL_FALLBACK,
  CLIKA_KERNEL_DIRECT, /* for some operands at least */
} ClikaKernelPresence;

CLIKA_API ClikaKernelPresence clika_operator_has_kernel (const ClikaOperator *op,
                                                         ClikaDispatchKey key);

/* A line for each operator, with its schema, tags and kernels. Free with g_free(). */
CLIKA_API char *clika_operators_dump (void);
/* Checks that each operator is whole and unique, and that each kernel has one. */
CLIKA_API gboolean clika_operators_check (GError **error);

/* An attribute. It is the first of these that is set, or else @integer. */
typedef struct {
  const char *name;
  ClikaTensor *tensor;
  const char *string;
  const gint64 *integers; /* @count of them */
  const float *reals;     /* likewise */
  gboolean is_real;       /* for @real */
  gsize count;
  float real;
  gint64 integer;
} ClikaArgument;

#define CLIKA_MAX_OPERANDS 32
#define CLIKA_MAX_ARGUMENTS 32

/* What a boxed call is given. It takes none of it. */
typedef struct {
  ClikaTensor *const *inputs; /* NULL for an optional one that is absent */
  guint n_inputs;
  const ClikaArgument *attributes;
  guint n_attributes;
  ClikaDispatchKey key;
  int opset; /* the version of ONNX whose meaning is wanted; 0 is the newest */
} ClikaBoxedCall;

/* Sets @n_outputs @outputs to new references, or to NULL on failure. @context is as in eager.h. */
CLIKA_API gboolean clika_operator_call (ClikaContext *context, const ClikaOperator *op,
                                        const ClikaBoxedCall *call, ClikaTensor **outputs,
                                        guint n_outputs, GError **error);
/* The same with the key before the call's: how a kernel hands on what it does not take. */
CLIKA_API gboolean clika_operator_redispatch (ClikaContext *context, const ClikaOperator *op,
                                              const ClikaBoxedCall *call, ClikaTensor **outputs,
                                              guint n_outputs, GError **error);

typedef struct {
  ClikaType type; /* CLIKA_TYPE_NONE for an input that is absent */
  guint rank;
  gint64 shape[CLIKA_MAX_RANK];
} ClikaTensorInfo;

/* Fills the dense @outputs, of which those that a node leaves out are NULL, from the dense inputs.
 * All are in system memory, and no reference to them may outlive the call. */
typedef gboolean (*ClikaKernelFunc) (const ClikaBoxedCall *call, ClikaTensor *const *outputs,
                                     gpointer user_data, GError **error);

/* An application's own operator. Its functions are called on any thread, several at once. */
typedef struct {
  /* "com.example.Name", with a domain in lower case. Its only tag may be CLIKA_OPERATOR_RANDOM. */
  ClikaOperatorSchema schema;
  /* Checks a node and describes its outputs. The call has the attributes, and no tensors. Without
   * this, every output has the type of input 0 and the shape that the inputs broadcast to. */
  gboolean (*infer) (const ClikaBoxedCall *call, const ClikaTensorInfo *inputs,
                     ClikaTensorInfo *outputs, gpointer user_data, GError **error);
  ClikaKernelFunc reference;
  ClikaKernelFunc cpu; /* optional */
  gpointer user_data;  /* must last as long as the process */
} ClikaOperatorDefinition;

/* Copies @definition into the table, for good. Models that are loaded afterwards can use it. */
CLIKA_API const ClikaOperator *clika_operator_register (const ClikaOperatorDefinition *definition,
                                                        GError **error);

G_END_DECLS
