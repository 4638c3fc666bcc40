/* For compare_eager.py: repeats one eager call, since a call through ctypes takes a microsecond. */
#include <clika/clika.h>

typedef enum {
  COMBINE,
  COMBINE_SCALAR,
  APPLY,
  CONVERT,
  REDUCE,
  MATMUL,
} Form;

/* @number is the scalar, or else the axis of a reduction, with -1 for all. */
static ClikaTensor *
call (ClikaContext *context, Form form, int how, ClikaTensor *a, ClikaTensor *b, double number)
{
  switch (form) {
  case COMBINE:
    return clika_combine (context, a, how, b, NULL);
  case COMBINE_SCALAR:
    return clika_combine_scalar (context, a, how, number, NULL);
  case APPLY:
    return clika_apply (context, how, a, NULL);
  case CONVERT:
    return clika_convert (context, a, how, NULL);
  case REDUCE:
    return clika_reduce (context, how, a, number >= 0, &(int){(int) number}, FALSE, NULL);
  default:
    return clika_matmul (context, a, b, NULL);
  }
}

ClikaTensor *repeat (ClikaContext *context, Form form, int how, ClikaTensor *a, ClikaTensor *b,
                     double number, int count);

/* Returns the last result. */
ClikaTensor *
repeat (ClikaContext *context, Form form, int how, ClikaTensor *a, ClikaTensor *b, double number,
        int count)
{
  while (--count > 0)
    clika_tensor_unref (call (context, form, how, a, b, number));
  return call (context, form, how, a, b, number);
}
