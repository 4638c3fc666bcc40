/* Optionals. One that holds a value is that value, and an empty one is NULL. */
#include "engine/operators/interpreter.h"

static gboolean
interpret_optional (ClikaInterpreter *interpreter, GError **error G_GNUC_UNUSED)
{
  interpreter->outputs[0] = clika_tensor_ref (clika_interpreter_input (interpreter, 0));
  return TRUE;
}

static gboolean
interpret_get_element (ClikaInterpreter *interpreter, GError **error)
{
  return interpreter->inputs[0] ? interpret_optional (interpreter, error)
                                : CLIKA_FAIL (error, INVALID_ARGUMENT, "the optional is empty");
}

static gboolean
interpret_has_element (ClikaInterpreter *interpreter, GError **error)
{
  interpreter->outputs[0] =
      clika_recycler_scalar (interpreter->output_recyclers, CLIKA_TYPE_BOOL,
                             clika_interpreter_input (interpreter, 0) != NULL, error);
  return interpreter->outputs[0] != NULL;
}

const ClikaOperator clika_optional_operators[] = {
    {CLIKA_SCHEMA ("Optional", 0, 1, 1), .interpret = interpret_optional},
    {CLIKA_SCHEMA ("OptionalGetElement", 1, 1, 1), .interpret = interpret_get_element},
    {CLIKA_SCHEMA ("OptionalHasElement", 0, 1, 1), .interpret = interpret_has_element},
    {0},
};
