/* Clika's tensor engine: the one header that applications include. */
#pragma once

#include <clika/context.h>
#include <clika/frame.h>
#include <clika/model.h>
#include <clika/request.h>
#include <clika/status.h>
#include <clika/tensor.h>
