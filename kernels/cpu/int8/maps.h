/* The members of ClikaInt8Kernels that are not layers. */
#pragma once

#include "kernels/cpu/int8.h"
#include "kernels/cpu/int8/bytes.h"

#define clika_int8_quantise CLIKA_PER_SET (clika_int8_quantise)
#define clika_int8_dequantise CLIKA_PER_SET (clika_int8_dequantise)
#define clika_int8_look_up CLIKA_PER_SET (clika_int8_look_up)
#define clika_int8_blend CLIKA_PER_SET (clika_int8_blend)
#define clika_int8_find_range CLIKA_PER_SET (clika_int8_find_range)
#define clika_int8_max_pool CLIKA_PER_SET (clika_int8_max_pool)
#define clika_int8_resize_nearest CLIKA_PER_SET (clika_int8_resize_nearest)
#define clika_int8_average CLIKA_PER_SET (clika_int8_average)

void clika_int8_quantise (const ClikaLoops *loops, ClikaQuantisation to, bool is_signed,
                          ClikaTeam *team);
void clika_int8_dequantise (const ClikaLoops *loops, ClikaQuantisation from, bool is_signed,
                            ClikaTeam *team);
void clika_int8_look_up (const ClikaLoops *loops, const ClikaTable *table, ClikaTeam *team);
void clika_int8_blend (const ClikaLoops *loops, const ClikaBlend *blend, bool with_floats,
                       ClikaTeam *team);
void clika_int8_find_range (const ClikaLoops *loops, ClikaRange *ranges, ClikaTeam *team);

void clika_int8_max_pool (const ClikaPool *pool, ClikaTeam *team);
void clika_int8_resize_nearest (const ClikaResizing *resizing, ClikaTeam *team);
void clika_int8_average (const ClikaImage *input, ClikaQuantisation from, const ClikaImage *output,
                         ClikaTeam *team);
