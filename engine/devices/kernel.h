/* A device's way of running one operator. Its work is split by how often it changes: @prepare
 * takes the constants, @scratch_size the shapes, and @run only computes. */
#pragma once

#include "engine/graph/call.h"
#include "engine/graph/graph.h"

/* What a kernel needs of an operand's strides. The planner copies an input that does not comply,
 * and places an output wherever its rule allows: inside a Concat's result, for one. */
typedef enum {
  CLIKA_LAYOUT_DENSE,  /* row-major with no gaps */
  CLIKA_LAYOUT_PIXELS, /* axis 1 has stride 1 or size 1; the other strides are free */
  CLIKA_LAYOUT_ROWS,   /* the last axis has stride 1 or size 1; the other strides are free */
  CLIKA_LAYOUT_ANY,    /* any strides; such an output keeps the axis order of the largest input */
  CLIKA_LAYOUT_PACKED, /* a constant that only @prepare reads; at run time its data is NULL */
  CLIKA_LAYOUT_HOST,   /* a dense input that an accelerator's kernel reads in system memory */
} ClikaLayoutRule;

typedef struct ClikaPlan ClikaPlan;

typedef struct {
  ClikaContext *context;
  const ClikaNode *node;
  /* The call for the shapes being compiled, with data for the constants only. Later calls may
   * have other sizes wherever the node's shapes are symbolic. */
  const ClikaCall *call;
  ClikaPlan *plan;
  /* Whether small errors grow in this plan: a recurrent layer goes on from an earlier run, or
   * rounded results add up to a length, as in speech synthesis. */
  gboolean magnifies_errors;
  gpointer prepared; /* out: becomes ClikaCall.prepared, and is freed with g_free() */
  const char *label; /* out, optional: a static string that replaces the kernel's in profiles */
  /* Out, for a convolution or a pool on the CPU that never fails, has a scratch_size, and can be
   * called on a few rows at a time, with other pads: the rows that it computes together. */
  guint row_granule;
} ClikaKernelSetup;

struct ClikaKernel {
  const char *op; /* an operator's name; NULL offers the kernel for every operator */
  const char *label;
  /* Optional: whether it can run this node. The first kernel of a table that can is taken. */
  gboolean (*supports) (const ClikaNode *node);
  ClikaLayoutRule (*input_rule) (const ClikaNode *node, guint index);
  ClikaLayoutRule output_rule;
  /* Optional. */
  gboolean (*prepare) (ClikaKernelSetup *setup, GError **error);
  /* Optional: enough bytes for any team of up to @team_size. The views have no data yet. */
  gsize (*scratch_size) (const ClikaCall *call, int team_size);
  ClikaRunFunc run;
};

/* Input rules for kernels that treat all inputs alike. */
ClikaLayoutRule clika_inputs_dense (const ClikaNode *node, guint index);
ClikaLayoutRule clika_inputs_pixels (const ClikaNode *node, guint index);
ClikaLayoutRule clika_inputs_any (const ClikaNode *node, guint index);

/* Writes the packed form of the setup's PACKED inputs to @packed, in system memory. */
typedef void (*ClikaPackFunc) (const ClikaKernelSetup *setup, gpointer packed);

/* Returns @size bytes of packed weights on the device, aligned to 64, that live as long as the
 * plan. They are shared by every plan and model in the process whose PACKED inputs have the same
 * shapes and contents and whose @format is the same, so that string must name all else that
 * @pack depends on. */
gconstpointer clika_kernel_pack (ClikaKernelSetup *setup, const char *format, gsize size,
                                 ClikaPackFunc pack, GError **error);
