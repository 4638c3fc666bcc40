/* What shape rules share. Those that take @error return FALSE when they set it. */
#pragma once

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/graph/attribute.h"
#include "engine/operators/operator.h"

/* The start of an operator's entry in its family's table. */
#define CLIKA_SCHEMA(op_name, least_inputs, most_inputs, most_outputs)          \
  .name = (op_name), .min_inputs = (least_inputs), .max_inputs = (most_inputs), \
  .max_outputs = (most_outputs)

/* For shape_inputs. */
#define CLIKA_INPUTS_FROM(index) (~0U << (index))

typedef enum {
  CLIKA_FLOATS = 1 << 0,
  CLIKA_INTEGERS = 1 << 1,
  CLIKA_BOOLS = 1 << 2,
  CLIKA_NUMBERS = CLIKA_FLOATS | CLIKA_INTEGERS,
  CLIKA_ALL_TYPES = CLIKA_NUMBERS | CLIKA_BOOLS,
} ClikaTypeClass;

/* Integers from an attribute or an input: at most two for each axis. */
typedef struct {
  gboolean present;
  guint count;
  ClikaDim items[2 * CLIKA_MAX_RANK];
} ClikaDimList;

/* Checks that those of inputs @from to @to - 1 that are present have one type, of @allowed. */
gboolean clika_rule_check_types (const ClikaNode *node, guint from, guint to,
                                 ClikaTypeClass allowed, GError **error);
gboolean clika_rule_check_all_present (const ClikaNode *node, GError **error);
gboolean clika_rule_check_rank (const ClikaValue *value, guint least, guint most, GError **error);
/* Fails when @rank is more than a tensor can have. */
gboolean clika_rule_check_result_rank (gint64 rank, GError **error);
gboolean clika_rule_check_shape (const ClikaValue *value, const ClikaShape *shape, GError **error);
/* Checks the type and the shape. @value may be NULL. */
gboolean clika_rule_check_like (const ClikaValue *value, ClikaType type, const ClikaShape *shape,
                                GError **error);
/* Checks that input @index, if it is present, is one element that a kernel can read. */
gboolean clika_rule_check_single (const ClikaNode *node, guint index, ClikaTypeClass allowed,
                                  GError **error);
/* Sets @error to say that the two do not go together, and how: "do not broadcast". */
gboolean clika_rule_mismatch (const ClikaShape *a, const ClikaShape *b, const char *problem,
                              GError **error);

/* Does nothing for an output that is absent. */
void clika_rule_set_output (ClikaNode *node, guint index, ClikaType type, const ClikaShape *shape);

/* The same for a CLIKA_OPERATOR_DATA_SIZED, where @bound has the most that @axis can have. The
 * kernel writes the output densely for the true size, and calls clika_call_report_size(). It is
 * called even if its outputs are empty. */
void clika_rule_set_bounded_output (ClikaNode *node, guint index, ClikaType type,
                                    const ClikaShape *bound, guint axis);

/* Checks an axis, which counts from the end when negative. */
gboolean clika_rule_axis (gint64 number, guint rank, guint *axis, GError **error);
/* The same for the attribute "axis". */
gboolean clika_rule_axis_attribute (ClikaNode *node, gint64 fallback, guint rank, guint *axis,
                                    GError **error);
/* The same for a list with no repeats, giving them in order and as bits. A list that is absent
 * becomes that of all axes. */
gboolean clika_rule_axes (ClikaDimList *list, guint rank, guint axes[CLIKA_MAX_RANK], guint *bits,
                          GError **error);

/* The position of a string attribute in @choices, which end with NULL. The first is the default. */
gboolean clika_rule_choice (ClikaNode *node, const char *name, const char *const *choices,
                            guint *choice, GError **error);

/* An attribute that is an element type. Float16 is widened. */
gboolean clika_rule_type_attribute (ClikaNode *node, const char *name, ClikaType fallback,
                                    ClikaType *type, GError **error);
/* The attribute "p" of the Lp poolings. */
double clika_rule_norm_order (ClikaNode *node);

/* Appends axes @from to @to - 1 of @source. */
gboolean clika_shape_append (ClikaShape *shape, const ClikaShape *source, guint from, guint to,
                             GError **error);

/* Whether the elements are known to the shape rule, as a constant or as dims. */
gboolean clika_value_is_known (const ClikaValue *value);
gboolean clika_rule_check_known (const ClikaValue *value, GError **error);
/* The number of elements, under a guard. */
gint64 clika_value_count (const ClikaValue *value);
/* These two are for a value that is known. The second records a guard. */
ClikaDim clika_value_element (const ClikaValue *value, gint64 index);
double clika_value_float_element (const ClikaValue *value, gint64 index);
/* Checks that the value is known and has one element. */
gboolean clika_rule_check_scalar (const ClikaValue *value, GError **error);

gboolean clika_rule_attribute_list (ClikaNode *node, const char *name, ClikaDimList *list,
                                    GError **error);
gboolean clika_rule_input_list (const ClikaNode *node, guint index, ClikaDimList *list,
                                GError **error);
/* A list that was the attribute @name, and became input @index with opset @moved_in. */
gboolean clika_rule_list (ClikaNode *node, const char *name, guint index, int moved_in,
                          ClikaDimList *list, GError **error);
gboolean clika_rule_require_list (const ClikaDimList *list, const char *name, GError **error);
/* The shape that input @index spells out. */
gboolean clika_rule_input_shape (const ClikaNode *node, guint index, ClikaShape *shape,
                                 GError **error);
gboolean clika_rule_attribute_shape (ClikaNode *node, const char *name, ClikaShape *shape,
                                     GError **error);
/* The one element of input @index. Leaves @dim alone when that is absent. */
gboolean clika_rule_input_dim (const ClikaNode *node, guint index, ClikaDim *dim, GError **error);

/* Whether the node is shape arithmetic: its inputs are all known, one of them as dims, and its
 * output 0, whose shape is set, is a few integers. If so, that output gets dims for the caller
 * to fill, and their number is returned; if not, 0. */
gint64 clika_rule_begin_dims (ClikaNode *node);
/* Fills one of those with a result of arithmetic. If that does not fit the type, it drops them all,
 * which leaves the node to its kernel, and returns FALSE. */
gboolean clika_rule_set_dim (ClikaNode *node, gint64 index, ClikaDim dim);
/* For an output 0 that has the elements of input 0 in their order. */
void clika_rule_pass_dims (ClikaNode *node);
/* For output @index of an operator that has ClikaOperator.view, after its shape rule. */
void clika_rule_view_dims (ClikaNode *node, guint index);

/* Whether @dim can be an element of dims of that type: it is valid, and does not wrap. */
gboolean clika_dim_fits (ClikaDim dim, ClikaType type);

/* Widens @shape by NumPy's rule so that @other broadcasts to it. */
gboolean clika_rule_broadcast (ClikaShape *shape, const ClikaShape *other, GError **error);
/* Checks that @value broadcasts to @shape as it is. */
gboolean clika_rule_check_broadcasts_to (const ClikaValue *value, const ClikaShape *shape,
                                         GError **error);
/* Gives output 0 this type, and the shape that all inputs broadcast to. */
gboolean clika_rule_set_broadcast_output (ClikaNode *node, ClikaType type, GError **error);
/* For shape arithmetic: the element of a known input at position @index of output 0, of rank 0
 * or 1. */
ClikaDim clika_value_broadcast_element (const ClikaValue *value, gint64 index);
