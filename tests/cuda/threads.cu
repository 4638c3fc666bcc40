/* Runs a grid, one block after another. */
#include <cstdio>
#include <setjmp.h>
#include <ucontext.h>
#include <utility>

constexpr int MAX_THREADS = 256, STACK_BYTES = 64 << 10;

uint3 threadIdx, blockIdx, blockDim;
alignas (1024) thread_local float table[(228 << 10) / sizeof (float)];
size_t shared_size;

struct Barrier {
  int arrived, passes;
};

/* A structure this large is passed as any larger or smaller one is, so it stands for them all. */
struct Argument {
  char bytes[4096];
};

static struct {
  void (*kernel) (Argument);
  const Argument *argument;
  jmp_buf scheduler, fibres[MAX_THREADS];
  bool started[MAX_THREADS], awaited[MAX_THREADS], finished[MAX_THREADS];
  int exchanges[MAX_THREADS];
  Barrier block, warps[MAX_THREADS / 32];
  WarpWords words[MAX_THREADS / 32][2];
  long progress;
} grid;

static void
yield ()
{
  if (!_setjmp (grid.fibres[threadIdx.x]))
    _longjmp (grid.scheduler, 1);
}

static void
await (Barrier &barrier, int n_threads)
{
  int passes = barrier.passes;

  grid.progress++;
  if (++barrier.arrived == n_threads)
    barrier = {0, passes + 1};
  while (barrier.passes == passes)
    yield ();
}

void
__syncthreads ()
{
  await (grid.block, blockDim.x);
}

/* Two tables take turns, since a lane may be one exchange ahead of the others. */
const WarpWords &
exchange_in_warp (std::initializer_list<uint32_t> words)
{
  WarpWords &all = grid.words[threadIdx.x / 32][grid.exchanges[threadIdx.x]++ % 2];

  std::copy (words.begin (), words.end (), all[threadIdx.x % 32]);
  await (grid.warps[threadIdx.x / 32], 32);
  return all;
}

void
await_inputs ()
{
  grid.awaited[threadIdx.x] = true;
}

static void
fail (const char *message)
{
  fprintf (stderr, "%s\n", message);
  abort ();
}

static void
run_fibre ()
{
  for (;;) {
    grid.kernel (*grid.argument);
    if (!std::exchange (grid.awaited[threadIdx.x], false))
      fail ("a thread ends without having awaited its inputs");
    grid.finished[threadIdx.x] = true;
    grid.progress++;
    yield ();
  }
}

static void
resume (int thread)
{
  threadIdx.x = thread;
  if (_setjmp (grid.scheduler))
    return;
  if (grid.started[thread])
    _longjmp (grid.fibres[thread], 1);

  ucontext_t context;
  getcontext (&context);
  context.uc_stack = {malloc (STACK_BYTES), 0, STACK_BYTES};
  makecontext (&context, run_fibre, 0);
  grid.started[thread] = true;
  setcontext (&context);
}

/* A warp gets as far ahead of the next as it can, so that a missing barrier shows. */
static void
run_block ()
{
  std::fill_n (grid.finished, blockDim.x, false);
  std::fill_n (grid.exchanges, blockDim.x, 0);
  memset (table, 0xff, shared_size);

  while (std::count (grid.finished, grid.finished + blockDim.x, false) > 0) {
    long at_start = grid.progress;
    for (unsigned warp = 0; warp < blockDim.x / 32; warp++)
      for (long before = -1; before != grid.progress;) {
        before = grid.progress;
        for (int lane = 0; lane < 32; lane++)
          if (!grid.finished[warp * 32 + lane])
            resume (warp * 32 + lane);
      }
    if (grid.progress == at_start)
      fail ("threads wait at a barrier that others never reach");
  }
}

void
run_grid (const void *kernel, dim3 blocks, int threads, size_t shared_bytes, const void *args)
{
  static std::mutex lock;
  std::lock_guard<std::mutex> locked (lock);

  grid.kernel = (void (*) (Argument)) kernel;
  grid.argument = (const Argument *) args;
  blockDim.x = threads;
  shared_size = shared_bytes;
  for (blockIdx.y = 0; blockIdx.y < blocks.y; blockIdx.y++)
    for (blockIdx.x = 0; blockIdx.x < blocks.x; blockIdx.x++)
      run_block ();
}
