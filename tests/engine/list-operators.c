/* Prints each operator that a model may name, after the heading of its family and a tab. */
#include "engine/operators/operator.h"

int
main (void)
{
  for (const ClikaOperatorFamily *family = clika_operator_families; family->heading; family++)
    for (const ClikaOperator *op = family->operators; op->name; op++)
      if (!(op->tags & CLIKA_OPERATOR_INTERNAL) && !op->last_opset)
        g_print ("%s\t%s\n", family->heading, op->name);
  return 0;
}
