/* Arithmetic on tensors, on the operators and kernels that models use. All of it is thread-safe.
 *
 * @context says where it runs; NULL is the CPU in float32, and a queue makes it asynchronous.
 * Operands may have any strides, must have one type, and broadcast as in NumPy. The result is
 * dense, has their type, and is the caller's. Integers wrap. Float16 and bfloat16 are computed in
 * float32.
 *
 * A function whose name ends in _take consumes the reference to its first tensor, also when it
 * fails. If nobody else holds that tensor, and Clika allocated it, the result takes over its
 * storage. Given NULL with @error already set it returns NULL, so calls nest with one check. */
#pragma once

#include <clika/context.h>
#include <clika/tensor.h>

G_BEGIN_DECLS

typedef enum {
  CLIKA_ADD,
  CLIKA_SUBTRACT,
  CLIKA_MULTIPLY,
  CLIKA_DIVIDE, /* integers towards zero */
  CLIKA_POWER,
  CLIKA_MAXIMUM,
  CLIKA_MINIMUM,
  CLIKA_EQUAL, /* this and the rest give bool */
  CLIKA_LESS,
  CLIKA_LESS_OR_EQUAL,
  CLIKA_GREATER,
  CLIKA_GREATER_OR_EQUAL,
} ClikaArithmetic;

CLIKA_API ClikaTensor *clika_combine (ClikaContext *context, ClikaTensor *a, ClikaArithmetic how,
                                      ClikaTensor *b, GError **error);
CLIKA_API ClikaTensor *clika_combine_take (ClikaContext *context, ClikaTensor *a,
                                           ClikaArithmetic how, ClikaTensor *b, GError **error);

/* A scalar gets the tensor's type. One that an integer type cannot hold is refused. */
CLIKA_API ClikaTensor *clika_combine_scalar (ClikaContext *context, ClikaTensor *a,
                                             ClikaArithmetic how, double b, GError **error);
CLIKA_API ClikaTensor *clika_combine_scalar_take (ClikaContext *context, ClikaTensor *a,
                                                  ClikaArithmetic how, double b, GError **error);
CLIKA_API ClikaTensor *clika_scalar_combine (ClikaContext *context, double a, ClikaArithmetic how,
                                             ClikaTensor *b, GError **error);
CLIKA_API ClikaTensor *clika_scalar_combine_take (ClikaContext *context, double a,
                                                  ClikaArithmetic how, ClikaTensor *b,
                                                  GError **error);

typedef enum {
  CLIKA_IDENTITY,
  CLIKA_NEGATE,
  CLIKA_ABS,
  CLIKA_SQRT,
  CLIKA_EXP,
  CLIKA_LOG,
  CLIKA_RELU,
  CLIKA_LEAKY_RELU, /* with a slope of 0.01 */
  CLIKA_SIGMOID,
  CLIKA_TANH,
  CLIKA_GELU,
  CLIKA_SILU,
  CLIKA_HARD_SWISH,
  CLIKA_SOFTMAX, /* along the last axis */
} ClikaUnary;

CLIKA_API ClikaTensor *clika_apply (ClikaContext *context, ClikaUnary function, ClikaTensor *x,
                                    GError **error);
CLIKA_API ClikaTensor *clika_apply_take (ClikaContext *context, ClikaUnary function, ClikaTensor *x,
                                         GError **error);

/* NumPy's matmul, with its vectors and broadcast batches. */
CLIKA_API ClikaTensor *clika_matmul (ClikaContext *context, ClikaTensor *a, ClikaTensor *b,
                                     GError **error);

/* As clika_tensor_cast(), but always a new tensor, and where @context says. */
CLIKA_API ClikaTensor *clika_convert (ClikaContext *context, ClikaTensor *x, ClikaType type,
                                      GError **error);

typedef enum {
  CLIKA_SUM,
  CLIKA_MEAN,
  CLIKA_PRODUCT,
  CLIKA_LARGEST,
  CLIKA_SMALLEST,
  CLIKA_NORM,    /* Euclidean */
  CLIKA_ARG_MAX, /* these two take exactly one axis, and give int64 */
  CLIKA_ARG_MIN, /* for both, NaN is greater than any number */
} ClikaAggregate;

/* Over @n_axes @axes, or with none over all. With @keep_axes they stay, with size 1. */
CLIKA_API ClikaTensor *clika_reduce (ClikaContext *context, ClikaAggregate how, ClikaTensor *x,
                                     guint n_axes, const int *axes, gboolean keep_axes,
                                     GError **error);

/* A layer of a network. It is immutable and reference-counted; many threads may run it at once. */
typedef struct ClikaModule ClikaModule;

/* activation (x @weights' + @bias), for float32 @weights of [outputs, inputs] and an optional @bias
 * of [outputs]. It copies both, and packs the weights once. */
CLIKA_API ClikaModule *clika_module_new_linear (ClikaTensor *weights, ClikaTensor *bias,
                                                ClikaUnary activation, GError **error);
CLIKA_API ClikaModule *clika_module_new_function (ClikaUnary function, GError **error);
/* Keeps a reference to each of @layers. It frees each result once the next layer has read it. */
CLIKA_API ClikaModule *clika_module_new_sequential (ClikaModule *const *layers, guint n_layers,
                                                    GError **error);
CLIKA_API ClikaTensor *clika_module_forward (ClikaContext *context, ClikaModule *module,
                                             ClikaTensor *x, GError **error);
CLIKA_API ClikaModule *clika_module_ref (ClikaModule *module);
CLIKA_API void clika_module_unref (ClikaModule *module);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaModule, clika_module_unref)

G_END_DECLS
