/* Clika's tensor engine: the one header that applications include. */
#pragma once

#include <clika/analyzer.h>
#include <clika/context.h>
#include <clika/decoder.h>
#include <clika/description.h>
#include <clika/device.h>
#include <clika/eager.h>
#include <clika/elements.h>
#include <clika/frame.h>
#include <clika/label-filter.h>
#include <clika/listener.h>
#include <clika/model.h>
#include <clika/npy.h>
#include <clika/operator.h>
#include <clika/queue.h>
#include <clika/request.h>
#include <clika/results.h>
#include <clika/status.h>
#include <clika/symbolic.h>
#include <clika/tensor-job.h>
#include <clika/tensor.h>
#include <clika/tracker.h>
#include <clika/transcriber.h>
#include <clika/views.h>
