/* The value of a side input, from a setting. */
#pragma once

#include <clika/model.h>

/* @text is a .npy file, looked for in @folder unless that is NULL; or one number for each element;
 * or one for all. An open dimension is 1, or takes up the numbers given. */
ClikaTensor *clika_constant_parse (const ClikaPort *port, const char *text, const char *folder,
                                   GError **error);
