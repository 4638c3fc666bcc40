/* The part of libnvcuvid that GStreamer's nvh264dec calls. It decodes nothing: each picture is a
 * pattern that follows from its number. The structures are the starts of those in NVIDIA's Video
 * Codec SDK, which the toolkit does not have. */
#include <utility>

#include "tests/cuda/driver.cuh"

constexpr int H264 = 4, CHROMA_420 = 1, END_OF_STREAM = 1;
/* The parser, which GStreamer uses before 1.24, takes every stream for one of this size. */
constexpr int PARSED_WIDTH = 320, PARSED_HEIGHT = 240;

struct Capabilities {
  int codec, chroma;
  unsigned extra_bits, reserved[3];
  uint8_t supported, n_decoders;
  uint16_t output_formats;
  unsigned max_width, max_height, max_macroblocks;
  uint16_t min_width, min_height;
};

struct Creation {
  unsigned long ignored[12], width, height;
};

struct Picture {
  int width, height, index, ignored[1024];
};

struct Mapping {
  int ignored[14];
  CUstream stream;
};

struct Format {
  int codec;
  unsigned rate[2];
  uint8_t progressive, extra_bits[2], n_surfaces;
  unsigned coded_width, coded_height;
  int left, top, right, bottom, chroma, ignored[5];
};

struct Display {
  int index, progressive, ignored[2];
  int64_t time;
};

struct Packet {
  unsigned long flags, size;
  const void *data;
  int64_t time;
};

struct Parser {
  unsigned ignored[10];
  void *user_data;
  int (*begin) (void *, Format *);
  int (*decode) (void *, Picture *);
  int (*display) (void *, Display *);
};

struct Decoder {
  size_t width, height;
  int n_pictures;
  std::vector<CUdeviceptr> idle_surfaces;
};

EXPORTED CUresult
cuvidGetDecoderCaps (Capabilities *can)
{
  if (can->codec == H264 && can->chroma == CHROMA_420 && can->extra_bits == 0)
    *can = {H264, CHROMA_420, 0, {}, 1, 1, 1, 4096, 4096, 65536, 48, 16};
  else
    can->supported = 0;
  return CUDA_SUCCESS;
}

EXPORTED CUresult
cuvidCreateDecoder (Decoder **decoder, const Creation *creation)
{
  *decoder = new Decoder{creation->width, creation->height};
  return CUDA_SUCCESS;
}

EXPORTED CUresult
cuvidDestroyDecoder (Decoder *decoder)
{
  std::ranges::for_each (decoder->idle_surfaces, cuMemFree);
  delete decoder;
  return CUDA_SUCCESS;
}

EXPORTED CUresult
cuvidDecodePicture (Decoder *, Picture *)
{
  return CUDA_SUCCESS;
}

/* As the hardware does, it finishes the picture on the caller's stream. */
EXPORTED CUresult
cuvidMapVideoFrame64 (Decoder *decoder, int, CUdeviceptr *surface, unsigned *pitch,
                      Mapping *mapping)
{
  DriverLock locked (driver_lock);
  size_t width = decoder->width, rows = decoder->height * 3 / 2, stride = (width + 511) / 512 * 512;

  if (!decoder->idle_surfaces.empty ()) {
    *surface = decoder->idle_surfaces.back ();
    decoder->idle_surfaces.pop_back ();
  } else if (CUresult error = cuMemAllocPitch (surface, &stride, width, rows, 16)) {
    return error;
  }
  *pitch = stride;
  enqueue (mapping->stream, [=, bytes = (uint8_t *) *surface, number = decoder->n_pictures++] {
    for (size_t y = 0; y < rows; y++)
      for (size_t x = 0; x < width; x++)
        bytes[y * stride + x] = 48 + (x / 4 + y / 2 + x % 2 * 9 + 23 * number) % 160;
  });
  return CUDA_SUCCESS;
}

EXPORTED CUresult
cuvidUnmapVideoFrame64 (Decoder *decoder, CUdeviceptr surface)
{
  DriverLock locked (driver_lock);
  decoder->idle_surfaces.push_back (surface);
  return CUDA_SUCCESS;
}

EXPORTED CUresult
cuvidCreateVideoParser (Parser **parser, const Parser *callbacks)
{
  *parser = new Parser (*callbacks);
  return CUDA_SUCCESS;
}

EXPORTED CUresult
cuvidDestroyVideoParser (Parser *parser)
{
  delete parser;
  return CUDA_SUCCESS;
}

/* Each packet is one picture. */
EXPORTED CUresult
cuvidParseVideoData (Parser *parser, const Packet *packet)
{
  Format format = {.codec = H264,
                   .progressive = 1,
                   .n_surfaces = 4,
                   .coded_width = PARSED_WIDTH,
                   .coded_height = PARSED_HEIGHT,
                   .right = PARSED_WIDTH,
                   .bottom = PARSED_HEIGHT,
                   .chroma = CHROMA_420};
  Picture picture = {};
  Display display = {.progressive = 1, .time = packet->time};

  if (packet->flags & END_OF_STREAM || packet->size == 0)
    return CUDA_SUCCESS;
  if (parser->begin && !std::exchange (parser->begin, nullptr) (parser->user_data, &format))
    return CUDA_ERROR_UNKNOWN;
  return parser->decode (parser->user_data, &picture) &&
                 parser->display (parser->user_data, &display)
             ? CUDA_SUCCESS
             : CUDA_ERROR_UNKNOWN;
}
