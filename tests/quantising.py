"""Quantising a float model in the forms that ONNX Runtime's quantiser writes."""

import logging
from pathlib import Path

import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

U8, S8 = QuantType.QUInt8, QuantType.QInt8
# The format, or None for dynamic; the activations; the weights; whether those are per channel.
FORMS = {
    "qdq-s8": (QuantFormat.QDQ, S8, S8, False),
    "qdq-u8-channels": (QuantFormat.QDQ, U8, S8, True),
    "qdq-u16": (QuantFormat.QDQ, QuantType.QUInt16, S8, True),
    "qop-u8": (QuantFormat.QOperator, U8, U8, False),
    "qop-u8-channels": (QuantFormat.QOperator, U8, S8, True),
    "qop-s8": (QuantFormat.QOperator, S8, S8, False),
    "dynamic-u8": (None, U8, U8, False),
    "dynamic-s8-channels": (None, U8, S8, True),
}


class Samples(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.left = [inputs]

    def get_next(self):
        return self.left.pop() if self.left else None


def quantise(model, inputs, form, path: Path):
    """Calibrates on `inputs`, writes the result to `path`, and returns it."""
    quant_format, activations, weights, per_channel = FORMS[form]
    options = {"weight_type": weights, "per_channel": per_channel}
    # It warns about every model that it has not optimised itself.
    logging.disable(logging.WARNING)
    onnx.save(model, path)
    if quant_format is None:
        quantization.quantize_dynamic(path, path, **options)
    else:
        options |= {"quant_format": quant_format, "activation_type": activations}
        quantization.quantize_static(path, path, Samples(inputs), **options)
    logging.disable(logging.NOTSET)
    return onnx.load(path)
