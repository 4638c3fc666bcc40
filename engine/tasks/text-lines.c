/* Text detection by differentiable binarisation ("DB"), as PaddleOCR has it. The model marks the
 * cores of the lines. Each core gets the smallest turned box around it, which is then widened by as
 * much as training shrank it. */
#include "engine/core/sort.h"
#include "engine/tasks/candidates.h"
#include "engine/tasks/planes.h"

#define CORE_THRESHOLD 0.3f
#define WIDENING 1.6f
#define LEAST_CORE_SIDE 3
/* Lines whose tops are closer than this, in pixels of the frame, are read from left to right. */
#define SAME_ROW 10

typedef struct {
  int x, y;
} Cell;

/* The leftmost and rightmost cell of a core in one row. */
typedef struct {
  int first, last;
} Extent;

typedef struct {
  ClikaDecoding *decoding;
  const float *scores;
  int width, height;
  guint8 *unvisited; /* for each cell, whether it is of a core that is still to be taken */
  Extent *extents;   /* from the core's top row down */
  Cell *hull;
} Search;

static ClikaFit
fit_db (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  decoder->n_classes = 1;
  return clika_planes_fit (decoder, evidence->outputs[0]) && decoder->planes.channels == 1 &&
                 decoder->planes.width == decoder->given.input.width &&
                 decoder->planes.height == decoder->given.input.height
             ? CLIKA_FIT_POSSIBLE
             : CLIKA_FIT_NONE;
}

/* Cores grow by a cell to the right and downwards, which closes small gaps. */
static void
mark_cores (const Search *search)
{
  const gint64 width = search->width;

  for (gint64 y = 0; y < search->height; y++) {
    const float *row = search->scores + y * width, *above = y > 0 ? row - width : row;
    guint8 *restrict marks = search->unvisited + y * width;

    marks[0] = (row[0] > CORE_THRESHOLD) | (above[0] > CORE_THRESHOLD);
    for (gint64 x = 1; x < width; x++)
      marks[x] = (row[x] > CORE_THRESHOLD) | (row[x - 1] > CORE_THRESHOLD) |
                 (above[x] > CORE_THRESHOLD) | (above[x - 1] > CORE_THRESHOLD);
  }
}

/* Takes the core whose topmost cell is @seed, a run of cells at a time. Returns its rows. */
static int
take_core (const Search *search, Cell seed)
{
  Cell *stack = clika_decoding_reserve (search->decoding, CLIKA_BUFFER_CELLS, 1, sizeof *stack);
  gsize n_waiting = 0;
  int n_rows = 0;

  for (Cell cell = seed; stack; cell = stack[--n_waiting]) {
    guint8 *row = search->unvisited + (gsize) cell.y * search->width;
    Extent run = {cell.x, cell.x - 1}, *extent = &search->extents[cell.y - seed.y];

    while (run.last + 1 < search->width && row[run.last + 1])
      row[++run.last] = 0;
    if (run.last >= run.first) {
      while (run.first > 0 && row[run.first - 1])
        row[--run.first] = 0;
      if (cell.y - seed.y == n_rows)
        search->extents[n_rows++] = run;
      *extent = (Extent){MIN (extent->first, run.first), MAX (extent->last, run.last)};

      const int first = MAX (run.first - 1, 0), last = MIN (run.last + 1, search->width - 1);
      stack = clika_decoding_reserve (search->decoding, CLIKA_BUFFER_CELLS,
                                      n_waiting + last - first + 2, sizeof *stack);
      for (int y = cell.y - 1; stack && y <= cell.y + 1 && y < search->height; y += 2)
        for (int x = first; y >= seed.y && x <= last; x++) {
          const guint8 *mark = search->unvisited + (gsize) y * search->width + x;
          if (*mark && (x == first || !mark[-1]))
            stack[n_waiting++] = (Cell){x, y};
        }
    }
    if (n_waiting == 0)
      break;
  }
  return n_rows;
}

/* Adds @cell to the convex chain that begins at @start, and returns the hull's new length. */
static int
extend_hull (Cell *hull, int start, int length, Cell cell)
{
  for (; length >= start + 2; length--) {
    const Cell a = hull[length - 2], b = hull[length - 1];

    if ((gint64) (b.x - a.x) * (cell.y - b.y) > (gint64) (b.y - a.y) * (cell.x - b.x))
      break;
  }
  hull[length] = cell;
  return length + 1;
}

static int
find_hull (const Search *search, int top, int n_rows)
{
  int length = 0;

  for (int row = 0; row < n_rows; row++)
    length = extend_hull (search->hull, 0, length, (Cell){search->extents[row].last, top + row});
  for (int row = n_rows - 1, start = length; row >= 0; row--)
    length =
        extend_hull (search->hull, start, length, (Cell){search->extents[row].first, top + row});
  return length;
}

/* The box around @hull that is turned by @angle. */
static ClikaCandidate
enclose (const Cell *hull, int length, float angle)
{
  const float c = cosf (angle), s = sinf (angle);
  ClikaPoint least = {INFINITY, INFINITY}, most = {-INFINITY, -INFINITY};

  for (int i = 0; i < length; i++) {
    const float along = c * (float) hull[i].x + s * (float) hull[i].y;
    const float across = c * (float) hull[i].y - s * (float) hull[i].x;

    least = (ClikaPoint){MIN (least.x, along), MIN (least.y, across)};
    most = (ClikaPoint){MAX (most.x, along), MAX (most.y, across)};
  }

  const ClikaPoint middle = {(least.x + most.x) / 2, (least.y + most.y) / 2};
  return (ClikaCandidate){.box = clika_box_from_centre (c * middle.x - s * middle.y,
                                                        s * middle.x + c * middle.y,
                                                        most.x - least.x, most.y - least.y),
                          .angle = angle};
}

/* The smallest box has a side along the hull. Its angle is kept within 45 degrees of upright. */
static ClikaCandidate
find_smallest_box (const Cell *hull, int length)
{
  ClikaCandidate best = enclose (hull, length, 0);

  for (int i = 1; i < length; i++) {
    const float angle =
        atan2f ((float) (hull[i].y - hull[i - 1].y), (float) (hull[i].x - hull[i - 1].x));
    const ClikaCandidate turned = enclose (hull, length, remainderf (angle, (float) G_PI_2));

    if (turned.box.width * turned.box.height < best.box.width * best.box.height * 0.9999f)
      best = turned;
  }
  return best;
}

/* Narrows @span to the x for which |slope * x + offset| is at most @reach. */
static void
narrow (float span[2], float slope, float offset, float reach)
{
  if (fabsf (slope) < 1e-6f) {
    span[1] = fabsf (offset) <= reach ? span[1] : -1;
    return;
  }
  span[0] = MAX (span[0], -offset / slope - reach / fabsf (slope));
  span[1] = MIN (span[1], -offset / slope + reach / fabsf (slope));
}

/* The mean score of the cells that the box touches. */
static float
score_box (const Search *search, const ClikaCandidate *line)
{
  const ClikaPoint half = {line->box.width / 2, line->box.height / 2};
  const ClikaPoint centre = {line->box.x + half.x, line->box.y + half.y};
  const float c = cosf (line->angle), s = sinf (line->angle);
  const float reach = fabsf (s) * half.x + c * half.y + 0.5f;
  double sum = 0, count = 0;

  for (int y = MAX ((int) (centre.y - reach), 0);
       y < search->height && (float) y <= centre.y + reach; y++) {
    const float down = (float) y - centre.y;
    float span[2] = {0, (float) search->width - 1};

    narrow (span, c, s * down - c * centre.x, half.x + 0.5f);
    narrow (span, -s, c * down + s * centre.x, half.y + 0.5f);
    for (int x = (int) ceilf (MIN (span[0], (float) search->width)); (float) x <= span[1];
         x++, count++)
      sum += search->scores[(gsize) y * search->width + x];
  }
  return (float) (sum / MAX (count, 1));
}

static void
offer_core (const Search *search, Cell seed, guint number)
{
  const int n_rows = take_core (search, seed);
  if (n_rows <= LEAST_CORE_SIDE)
    return;

  ClikaCandidate line = find_smallest_box (search->hull, find_hull (search, seed.y, n_rows));
  const ClikaBox core = line.box;
  if (MIN (core.width, core.height) < LEAST_CORE_SIDE)
    return;

  const float margin = WIDENING * core.width * core.height / (2 * (core.width + core.height));
  line.score = score_box (search, &line);
  line.row = number;
  line.box = (ClikaBox){core.x - margin, core.y - margin, core.width + 2 * margin,
                        core.height + 2 * margin};
  clika_candidates_offer (search->decoding, &line);
}

static void
scan_db (ClikaDecoding *decoding)
{
  const ClikaPlanes *planes = &decoding->decoder->planes;
  const gsize n_cells = (gsize) planes->width * planes->height;
  const Search search = {
      decoding,
      decoding->data[0],
      planes->width,
      planes->height,
      .unvisited = clika_decoding_reserve (decoding, CLIKA_BUFFER_MARKS, n_cells, 1),
      .extents =
          clika_decoding_reserve (decoding, CLIKA_BUFFER_INDEX, planes->height, sizeof (Extent)),
      .hull = clika_decoding_reserve (decoding, CLIKA_BUFFER_POINTS, planes->height,
                                      2 * sizeof (Cell))};

  if (decoding->error)
    return;
  mark_cores (&search);

  const guint8 *next = search.unvisited, *end = next + n_cells;
  for (guint number = 0;
       number < CLIKA_MAX_CANDIDATES && !decoding->error && (next = memchr (next, 1, end - next));
       number++) {
    const gsize cell = next - search.unvisited;
    offer_core (&search, (Cell){(int) (cell % planes->width), (int) (cell / planes->width)},
                number);
  }
}

/* The corner where reading starts. */
static ClikaPoint
find_start (const ClikaCandidate *line)
{
  const float c = cosf (line->angle), s = sinf (line->angle);
  const ClikaBox *box = &line->box;

  return (ClikaPoint){box->x + (box->width * (1 - c) + box->height * s) / 2,
                      box->y + (box->height * (1 - c) - box->width * s) / 2};
}

static int
compare_tops (const void *a, const void *b)
{
  const float first = find_start (a).y, second = find_start (b).y;

  return (first > second) - (first < second);
}

static int
compare_lefts (const void *a, const void *b)
{
  const float first = find_start (a).x, second = find_start (b).x;

  return (first > second) - (first < second);
}

static void
arrange_for_reading (ClikaDecoding *decoding)
{
  ClikaCandidate *lines = decoding->candidates;
  const gsize count = decoding->n_candidates;

  clika_sort (lines, count, sizeof *lines, compare_tops);
  for (gsize first = 0, end = 1; end <= count; end++)
    if (end == count ||
        (find_start (&lines[end]).y - find_start (&lines[end - 1]).y) * decoding->to_frame.yy >=
            SAME_ROW) {
      clika_sort (lines + first, end - first, sizeof *lines, compare_lefts);
      first = end;
    }
}

const ClikaOutputLayout clika_layout_db = {
    .name = "db",
    .shapes = "[batch,1,height,width], as large as the input",
    .tasks = CLIKA_TASK_BIT (TEXT) | CLIKA_TASK_BIT (DETECT),
    .n_outputs = 1,
    .turned = TRUE,
    .yields = CLIKA_RESULTS_OBJECTS,
    .defaults = "[clika]\nlabels=text\nthreshold=0.5\niou=1\ntop=1000\n",
    .fit = fit_db,
    .scan = scan_db,
    .arrange = arrange_for_reading,
};
