/* The families of operators. Each table ends with a zeroed entry. */
#include "engine/operators/operator.h"

extern const ClikaOperator clika_activation_operators[];
extern const ClikaOperator clika_arithmetic_operators[];
extern const ClikaOperator clika_attention_operators[];
extern const ClikaOperator clika_branch_operators[];
extern const ClikaOperator clika_cast_operators[];
extern const ClikaOperator clika_compare_operators[];
extern const ClikaOperator clika_convolution_operators[];
extern const ClikaOperator clika_frame_operators[];
extern const ClikaOperator clika_gather_operators[];
extern const ClikaOperator clika_generate_operators[];
extern const ClikaOperator clika_head_operators[];
extern const ClikaOperator clika_join_operators[];
extern const ClikaOperator clika_matrix_operators[];
extern const ClikaOperator clika_multi_head_operators[];
extern const ClikaOperator clika_normalization_operators[];
extern const ClikaOperator clika_pad_operators[];
extern const ClikaOperator clika_pooling_operators[];
extern const ClikaOperator clika_quantise_operators[];
extern const ClikaOperator clika_quantised_operators[];
extern const ClikaOperator clika_recurrent_operators[];
extern const ClikaOperator clika_reduce_operators[];
extern const ClikaOperator clika_reshape_operators[];
extern const ClikaOperator clika_resize_operators[];
extern const ClikaOperator clika_scan_operators[];
extern const ClikaOperator clika_skip_norm_operators[];
extern const ClikaOperator clika_slice_operators[];
extern const ClikaOperator clika_softmax_operators[];
extern const ClikaOperator clika_transpose_operators[];
extern const ClikaOperator clika_unary_operators[];

static const ClikaOperator *const families[] = {
    clika_activation_operators, clika_arithmetic_operators, clika_branch_operators,
    clika_cast_operators,       clika_compare_operators,    clika_convolution_operators,
    clika_frame_operators,      clika_gather_operators,     clika_generate_operators,
    clika_join_operators,       clika_matrix_operators,     clika_normalization_operators,
    clika_pad_operators,        clika_pooling_operators,    clika_quantise_operators,
    clika_quantised_operators,  clika_recurrent_operators,  clika_reduce_operators,
    clika_reshape_operators,    clika_resize_operators,     clika_scan_operators,
    clika_slice_operators,      clika_softmax_operators,    clika_transpose_operators,
    clika_unary_operators,      clika_attention_operators,  clika_head_operators,
    clika_multi_head_operators, clika_skip_norm_operators,
};

const ClikaOperator *
clika_operator_find (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (families); i++)
    for (const ClikaOperator *op = families[i]; op->name; op++)
      if (g_str_equal (op->name, name))
        return op;
  return NULL;
}
