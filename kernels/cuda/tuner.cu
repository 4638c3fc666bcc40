#include "kernels/cuda/tuner.cuh"

#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <mutex>

/* By their time. */
using Ranking = std::multimap<float, Way>;

/* As a chain in a recording, since that is how it will run. A repeat writes the same results. */
static float
time_way (ClikaCudaQueue *queue, const Convolution &conv, const Way &way)
{
  int n_repeats = count_operations (conv) < 1e9 ? 12 : 3;
  ClikaCudaRecording *recording;
  bool launched = true;

  record_begin (queue);
  record_step (queue, nullptr, 0);
  for (int i = 0; launched && i < n_repeats; i++)
    launched = way (queue, conv);
  if (record_end (queue, &recording).message)
    return INFINITY;

  float milliseconds = launched ? time_recording (queue, recording) : INFINITY;
  recording_free (recording);
  return milliseconds;
}

/* Keeps the four highest bits, so that a size that is always changing is not always tuned. */
static int64_t
round_size (unsigned size)
{
  int shift = std::max ((int) std::bit_width (size) - 4, 0);
  return size >> shift << shift;
}

/* Layers with the same key are of one kind. */
static auto
make_key (const ClikaCudaQueue *queue, const Convolution &conv, ListWays list_ways)
{
  const ClikaCudaWindow &window = conv.window;

  return std::to_array<int64_t> ({queue->device,
                                  (intptr_t) list_ways,
                                  round_size (conv.output.batch),
                                  round_size (conv.output.height.value),
                                  round_size (conv.output.width.value),
                                  conv.input.channels,
                                  conv.output.channels,
                                  conv.packing.groups,
                                  window.kernel[0],
                                  window.kernel[1],
                                  window.stride[0],
                                  window.stride[1],
                                  window.dilation[0],
                                  window.dilation[1],
                                  conv.transposed,
                                  conv.input.half,
                                  conv.output.half,
                                  conv.loads_vectors,
                                  conv.stores_vectors,
                                  conv.residual.data != nullptr,
                                  conv.is_matrix_product ()});
}

/* The variable puts one way first, untimed. So results can be repeated, and each way be tested. */
static Ranking
rank_ways (ClikaCudaQueue *queue, const Convolution &conv, std::vector<Way> ways)
{
  static const char *const forced = getenv ("CLIKA_CUDA_CANDIDATE");
  bool is_timed = !forced && ways.size () > 1 && !queue->recording;
  Ranking ranking;

  if (forced && !ways.empty ())
    std::ranges::rotate (ways, ways.begin () + strtoul (forced, nullptr, 10) % ways.size ());
  for (const Way &way : ways)
    ranking.emplace (is_timed ? time_way (queue, conv, way) : 0, way);
  return ranking;
}

static const Ranking &
find_ranking (ClikaCudaQueue *queue, const Convolution &conv, ListWays list_ways)
{
  auto key = make_key (queue, conv, list_ways);
  static std::mutex lock;
  static auto *rankings = new std::map<decltype (key), Ranking>;
  std::lock_guard<std::mutex> locked (lock);
  Ranking &ranking = (*rankings)[key];

  if (ranking.empty ())
    ranking = rank_ways (queue, conv, list_ways (queue, conv));
  return ranking;
}

void
convolve_fastest (ClikaCudaQueue *queue, const Convolution &conv, ListWays list_ways)
{
  for (const auto &[milliseconds, way] : find_ranking (queue, conv, list_ways))
    if (way (queue, conv))
      return;
}
