#include "engine/describe/keys.h"

#include <clika/analyzer.h>
#include <math.h>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/describe/builtin.h"

#define MAX_TOP 10000
#define MAX_TILES 64
#define MAX_MARGIN 4
#define MAX_BINS 1024
#define MAX_SECONDS 3600

#define CLASSIFY (1 << CLIKA_TASK_CLASSIFY)
#define DETECT (CLIKA_OBJECT_TASKS)
#define MAPS (1 << CLIKA_TASK_SEMANTIC | 1 << CLIKA_TASK_IMAGE)
#define TEXT (1 << CLIKA_TASK_TEXT)
#define VAD (1 << CLIKA_TASK_VAD)
#define EVENTS (1 << CLIKA_TASK_SOUND)
#define TRANSCRIBE (1 << CLIKA_TASK_TRANSCRIBE)
#define SCORED (CLASSIFY | DETECT | MAPS | TEXT | VAD | EVENTS)
#define ANY_TASK (~0U)

#define PICTURE (1 << CLIKA_MEDIUM_PICTURE)
#define SOUND (1 << CLIKA_MEDIUM_SOUND)

const char *const clika_cmvn_words[] = {"none", "mean", "mean-variance", NULL};

typedef struct Key Key;
struct Key {
  const char *name;
  guint64 tasks; /* a bit for each that it applies to */
  /* NULL for free text. */
  gboolean (*parse) (const Key *key, const char *text, ClikaSetting *setting);
  const char *form; /* for messages, unless there are choices or a limit */
  const char *choices[16];
  guint limit;
  gboolean live;
  guint media;       /* 0 for all */
  const char *about; /* for gst-inspect-1.0 and the manual, which reads ". Default: " */
};

static GPtrArray *list_choices (const Key *key);

static gboolean
parse_choice (const Key *key, const char *text, ClikaSetting *setting)
{
  g_autoptr (GPtrArray) choices = list_choices (key);

  return g_ptr_array_find_with_equal_func (choices, text, g_str_equal, &setting->choice);
}

static gboolean
read_count (const char *text, guint limit, guint *count)
{
  guint64 value = 0;
  const gboolean valid = g_ascii_string_to_unsigned (text, 10, 1, limit, &value, NULL);

  *count = value;
  return valid;
}

static gboolean
read_number (const char *text, float *number)
{
  char *end;

  *number = (float) g_ascii_strtod (text, &end);
  return end != text && !*end && isfinite (*number);
}

static gboolean
parse_count (const Key *key, const char *text, ClikaSetting *setting)
{
  return read_count (text, key->limit, &setting->count);
}

static gboolean
parse_number (const Key *key, const char *text, ClikaSetting *setting)
{
  return read_number (text, &setting->number) && setting->number >= 0 &&
         setting->number <= (float) key->limit;
}

static gboolean
read_side (char *text, guint limit, gboolean may_be_open, int *side)
{
  *side = -1;
  return (may_be_open && g_str_equal (g_strstrip (text), "-1")) ||
         read_count (g_strstrip (text), limit, (guint *) side);
}

/* "AxB", or "A" for both. */
static gboolean
read_pair (const char *text, const char *separator, guint limit, gboolean may_be_open,
           ClikaSetting *setting)
{
  g_auto (GStrv) sides = g_strsplit (text, separator, 2);

  return read_side (sides[0], limit, may_be_open, &setting->width) &&
         read_side (sides[1] ? sides[1] : sides[0], limit, may_be_open, &setting->height);
}

static gboolean
parse_size (const Key *key, const char *text, ClikaSetting *setting)
{
  return read_pair (g_str_equal (text, "frame") ? "-1" : text, "x", key->limit, TRUE, setting);
}

static gboolean
parse_tiles (const Key *key, const char *text, ClikaSetting *setting)
{
  const gboolean native = g_str_equal (text, "native");

  return read_pair (native ? "-1" : text, "x", key->limit, native, setting);
}

static gboolean
parse_range (const Key *key, const char *text, ClikaSetting *setting)
{
  return read_pair (text, "..", key->limit, FALSE, setting) && setting->least <= setting->most;
}

static gboolean
parse_keypoints (const Key *key, const char *text, ClikaSetting *setting)
{
  return strchr (text, 'x') && read_pair (text, "x", key->limit, FALSE, setting) &&
         (setting->height == 2 || setting->height == 3);
}

static gboolean
parse_margin (const Key *key, const char *text, ClikaSetting *setting)
{
  return read_number (text, &setting->number) && setting->number > -0.5f &&
         setting->number <= (float) key->limit;
}

static gboolean
parse_channels (G_GNUC_UNUSED const Key *key, const char *text, ClikaSetting *setting)
{
  g_auto (GStrv) parts = clika_text_split (text, ",; ()[]");
  const guint count = g_strv_length (parts);

  if (count != 1 && count != 3)
    return FALSE;
  for (guint i = 0; i < 3; i++)
    if (!read_number (parts[i % count], &setting->channels[i]))
      return FALSE;
  return TRUE;
}

static gboolean
parse_deviations (const Key *key, const char *text, ClikaSetting *setting)
{
  const float *std = setting->channels;

  return parse_channels (key, text, setting) && MIN (std[0], MIN (std[1], std[2])) >= FLT_MIN;
}

static gboolean
parse_columns (G_GNUC_UNUSED const Key *key, const char *text, ClikaSetting *setting)
{
  return clika_columns_parse (&setting->columns, text);
}

/* Choices are in the order of their enumerations. */
static const Key keys[CLIKA_N_KEYS] = {
    [CLIKA_KEY_SIGNATURE] = {"signature", .tasks = 0},
    [CLIKA_KEY_NORMALIZATIONS] = {"normalizations", .tasks = 0},
    [CLIKA_KEY_TASK] =
        {"task", ANY_TASK, parse_choice,
         .choices = {"raw", "classify", "detect", "segment", "pose", "oriented", "semantic",
                     "embed", "image", "text", "vad", "sound", "enhance", "transcribe"},
         .about =
             "What the outputs mean: raw, classify, detect, segment, pose, oriented, semantic, "
             "embed, image, text, vad, sound, enhance or transcribe. Default: recognised"},
    [CLIKA_KEY_FAMILY] =
        {"family", ANY_TASK, .parse = parse_choice,
         .about = "A built-in description by name, such as yolov8 or scrfd. Default: recognised"},
    [CLIKA_KEY_MEDIA] =
        {"media", ANY_TASK, parse_choice, .choices = {"picture", "sound", "tensors"},
         .about = "What the model takes: picture, sound or tensors. Default: recognised"},
    [CLIKA_KEY_STATE] = {"state", .tasks = ANY_TASK,
                         .about = "input=output,... to carry from one run to the next, or none. "
                                  "Default: paired by name or shape"},
    [CLIKA_KEY_INPUTS] = {"inputs", .tasks = ANY_TASK,
                          .about = "name=value or name=file.npy, separated by commas, for inputs "
                                   "that stay the same and for the first value of a state"},
    [CLIKA_KEY_SIZE] = {"size", ANY_TASK, parse_size,
                        "WIDTHxHEIGHT, such as 224x224 or 640x480, each at most " G_STRINGIFY (
                            CLIKA_MAX_INPUT_SIDE) " or -1 to follow the picture; or frame",
                        .limit = CLIKA_MAX_INPUT_SIDE,
                        .about = "For a model with open sides: WIDTHxHEIGHT, each at most 16384, "
                                 "or one of them -1 to follow the proportions; or frame, for the "
                                 "frame's own. Default: frame if a picture comes out",
                        .media = PICTURE},
    [CLIKA_KEY_SHORT_SIDE] =
        {"short-side", ANY_TASK, parse_range, "a number of pixels, or LEAST..MOST",
         .limit = CLIKA_MAX_INPUT_SIDE, .media = PICTURE,
         .about =
             "With size=frame: the pixels that the shorter side is scaled to, N or LEAST..MOST"},
    [CLIKA_KEY_LONG_SIDE] = {"long-side", ANY_TASK, parse_count, .limit = CLIKA_MAX_INPUT_SIDE,
                             .media = PICTURE,
                             .about =
                                 "With size=frame: the most pixels that the longer side may have"},
    [CLIKA_KEY_STRIDE] = {"stride", ANY_TASK, parse_count, .limit = CLIKA_MAX_INPUT_SIDE,
                          .about =
                              "What the sides must be multiples of; size=frame rounds them to it",
                          .media = PICTURE},
    [CLIKA_KEY_CHANNELS] = {"channels", ANY_TASK, parse_choice, .choices = {"first", "last"},
                            .about = "Where the input has its channels: first (NCHW) or last "
                                     "(NHWC). Default: from its shape",
                            .media = PICTURE},
    [CLIKA_KEY_RESIZE] =
        {"resize", ANY_TASK, parse_choice,
         .choices = {"stretch", "letterbox", "letterbox-corner", "crop"},
         .about = "How a frame is fitted: stretch, letterbox (centred), letterbox-corner (at the "
                  "top left) or crop (the centre). Default: stretch",
         .media = PICTURE},
    [CLIKA_KEY_FILL] = {"fill", ANY_TASK, parse_number, .limit = 255,
                        .about = "The gray of letterbox borders. Default: 114", .media = PICTURE},
    [CLIKA_KEY_COLOR] =
        {"color", ANY_TASK, parse_choice, .choices = {"rgb", "bgr", "gray"},
         .about =
             "The channels of the input: rgb, bgr or gray. Default: rgb, or gray for one channel",
         .media = PICTURE},
    [CLIKA_KEY_NORMALIZE] = {"normalize", ANY_TASK, parse_choice,
                             .choices = {"none", "unit", "symmetric", "imagenet"},
                             .about = "The range of the input: none (0..255), unit (0..1), "
                                      "symmetric (-1..1) or imagenet. Default: none for uint8",
                             .media = PICTURE},
    [CLIKA_KEY_MEAN] =
        {"mean", ANY_TASK, parse_channels, .form = "one number or three, in units of 0..255",
         .about = "The input is (value - mean) / std. For pictures, one number or three, in units "
                  "of 0..255 and the order of color; for sound, one. Default: from normalize, or 0",
         .media = PICTURE | SOUND},
    [CLIKA_KEY_STD] =
        {"std", ANY_TASK, parse_deviations,
         .form = "one positive number or three, in units of 0..255",
         .about =
             "The divisor that goes with mean, in the same form. Default: from normalize, or 1",
         .media = PICTURE | SOUND},
    [CLIKA_KEY_REGIONS] =
        {"regions", .tasks = ANY_TASK,
         .about = "The labels of earlier results to run on, separated by commas; * for all"},
    [CLIKA_KEY_MARGIN] =
        {"margin", ANY_TASK, parse_margin, "a number above -0.5, up to " G_STRINGIFY (MAX_MARGIN),
         .limit = MAX_MARGIN, .media = PICTURE,
         .about = "The share of a region's size that is added on each side, up to 4. Above -0.5, a "
                  "negative one is cut off, from a whole frame too. Default: 0"},
    [CLIKA_KEY_ALIGN] = {"align", ANY_TASK, parse_choice, .choices = {"angle", "none", "face"},
                         .media = PICTURE,
                         .about = "What turns a region upright: angle, face (five landmarks, "
                                  "placed as for ArcFace) or none. Default: angle"},
    [CLIKA_KEY_REFRESH] = {"refresh", ANY_TASK, parse_number, .limit = MAX_SECONDS,
                           .media = PICTURE,
                           .about = "The seconds for which a tracked object keeps its findings. "
                                    "Default: 1, or 0 for a model that gives objects or a map"},
    [CLIKA_KEY_TILES] = {"tiles", ANY_TASK, parse_tiles,
                         "COLUMNSxROWS, such as 3x2, each at most " G_STRINGIFY (
                             MAX_TILES) "; or native",
                         .limit = MAX_TILES, .media = PICTURE,
                         .about = "COLUMNSxROWS of overlapping tiles, each at most 64; or native, "
                                  "for as many as show the frame unscaled"},
    [CLIKA_KEY_RATE] = {"rate", ANY_TASK, parse_count, .limit = CLIKA_MAX_RATE, .media = SOUND,
                        .about = "The samples a second that the model takes"},
    [CLIKA_KEY_WINDOW] =
        {"window", ANY_TASK, parse_count, .limit = CLIKA_MAX_WINDOW,
         .about = "What one run sees: samples of pcm or of one stft spectrum, frames of log-mel or "
                  "fbank, or frames of a clip. Default: from the input's shape"},
    [CLIKA_KEY_HOP] = {"hop", ANY_TASK, parse_count, .limit = CLIKA_MAX_WINDOW,
                       .about = "How far the window moves from run to run, in its unit; stft needs "
                                "it. Default: window"},
    [CLIKA_KEY_FEATURES] = {"features", ANY_TASK, parse_choice,
                            .choices = {"pcm", "stft", "log-mel", "fbank"}, .media = SOUND,
                            .about = "What the model takes of sound: pcm, stft, log-mel or fbank. "
                                     "Default: pcm if the input has one long axis"},
    [CLIKA_KEY_SCALE] =
        {"scale", ANY_TASK, parse_count, .limit = 1U << 31, .media = SOUND,
         .about = "What a sample at full level is to the model. Default: 1, or 32768 for fbank"},
    [CLIKA_KEY_FRAME_LENGTH] =
        {"frame-length", ANY_TASK, parse_count, .limit = CLIKA_MAX_FRAME_LENGTH, .media = SOUND,
         .about = "The samples in a frame of log-mel or fbank. Default: 25 ms of them"},
    [CLIKA_KEY_FRAME_HOP] =
        {"frame-hop", ANY_TASK, parse_count, .limit = CLIKA_MAX_FRAME_LENGTH, .media = SOUND,
         .about =
             "The samples from one frame of log-mel or fbank to the next. Default: 10 ms of them"},
    [CLIKA_KEY_TAPER] =
        {"taper", ANY_TASK, parse_choice,
         .choices = {"hann", "sqrt-hann", "hamming", "povey", "vorbis", "rectangular"},
         .media = SOUND,
         .about = "A frame's window function: hann, sqrt-hann, hamming, povey, vorbis or "
                  "rectangular. Default: sqrt-hann for stft, hann for log-mel, povey for fbank"},
    [CLIKA_KEY_BINS] =
        {"bins", ANY_TASK, parse_count, .limit = MAX_BINS, .media = SOUND,
         .about = "The mel bands of log-mel or fbank. Default: from the input's shape, or 80"},
    [CLIKA_KEY_LOW_FREQUENCY] =
        {"low-frequency", ANY_TASK, parse_number, .limit = CLIKA_MAX_RATE / 2, .media = SOUND,
         .about = "Where the mel bands start, in Hz. Default: 0, or 20 for fbank"},
    [CLIKA_KEY_HIGH_FREQUENCY] = {"high-frequency", ANY_TASK, parse_number,
                                  .limit = CLIKA_MAX_RATE / 2, .media = SOUND,
                                  .about =
                                      "Where the mel bands end, in Hz. Default: half the rate"},
    [CLIKA_KEY_CMVN] =
        {"cmvn", ANY_TASK, .media = SOUND,
         .about = "How features are normalised: a file of Kaldi's statistics, binary or text; mean "
                  "or mean-variance, for each window by its own; or none. Default: none"},
    [CLIKA_KEY_DELAY] =
        {"delay", 1U << CLIKA_TASK_ENHANCE, parse_count, .limit = CLIKA_MAX_RATE,
         .about = "The samples by which a model's sound trails its input, to be taken out"},
    [CLIKA_KEY_HYSTERESIS] =
        {"hysteresis", VAD | EVENTS, parse_number, .limit = 1, .live = TRUE,
         .about = "A segment goes on while scores stay this close under the threshold, and above "
                  "half of it. Default: 0.15 for vad, 0 for sound"},
    [CLIKA_KEY_MIN_DURATION] =
        {"min-duration", VAD | EVENTS, parse_number, .limit = MAX_SECONDS, .live = TRUE,
         .about = "The seconds that a segment must outlast to be reported. Default: 0.1"},
    [CLIKA_KEY_MIN_GAP] = {"min-gap", VAD | EVENTS, parse_number, .limit = MAX_SECONDS,
                           .live = TRUE,
                           .about = "The seconds of low scores that end a segment. Default: 0.1"},
    [CLIKA_KEY_RESET_AFTER] = {"reset-after", VAD | EVENTS, parse_number, .limit = MAX_SECONDS,
                               .live = TRUE,
                               .about =
                                   "The seconds without a segment after which the state starts "
                                   "afresh, for a model that drifts. Default: 0, for never"},
    [CLIKA_KEY_LANGUAGE] =
        {"language", .tasks = TRANSCRIBE,
         .about = "For Whisper: the language that is spoken, such as en. Default: detected"},
    [CLIKA_KEY_TRANSLATE] =
        {"translate", TRANSCRIBE, parse_choice, .choices = {"false", "true"},
         .about = "For Whisper: true for English text, whatever is spoken. Default: false"},
    [CLIKA_KEY_LAYOUT] =
        {"layout", ANY_TASK & ~(1U << CLIKA_TASK_RAW), .parse = parse_choice, .media = PICTURE,
         .about = "How the outputs are arranged, such as yolov8 or list. Default: recognised"},
    [CLIKA_KEY_OUTPUTS] = {"outputs", .tasks = ANY_TASK & ~(1U << CLIKA_TASK_RAW),
                           .about = "The names of the outputs to read, in the layout's order and "
                                    "separated by commas. Default: the first ones"},
    [CLIKA_KEY_COLUMNS] =
        {"columns", DETECT, parse_columns,
         .form = "x1, y1, x2, y2 or cx, cy, w, h, and score, class and count, in their order, "
                 "with - for any other and / between outputs",
         .about =
             "For layout=list: the order of x1, y1, x2, y2 (or cx, cy, w, h), score, class and "
             "count, with - for any other and / between outputs. Default: x1,y1,x2,y2,score,class"},
    [CLIKA_KEY_COORDINATES] =
        {"coordinates", DETECT, parse_choice, .choices = {"pixels", "fractions"},
         .about =
             "The unit of a detector's boxes: pixels or fractions of its input. Default: pixels"},
    [CLIKA_KEY_ANCHORS] =
        {"anchors", .tasks = DETECT, .media = PICTURE,
         .about = "For layout=ssd: a .npy file of the anchors, if its boxes are offsets from them"},
    [CLIKA_KEY_ANCHOR_ORDER] =
        {"anchor-order", DETECT, parse_choice, .choices = {"xy", "yx"}, .media = PICTURE,
         .about =
             "xy if anchors and offsets are x,y,w,h; yx for TensorFlow's y,x,h,w. Default: xy"},
    [CLIKA_KEY_CLASS_COUNT] = {"class-count", DETECT, parse_count, .limit = CLIKA_MAX_CLASSES,
                               .about = "The number of classes, where unknown values follow their "
                                        "scores. Default: from the output's shape"},
    [CLIKA_KEY_FIRST_CLASS] =
        {"first-class", DETECT, parse_count, .limit = CLIKA_MAX_CLASSES,
         .about = "For layout=list: the number that the model gives to the first label, if not 0"},
    [CLIKA_KEY_KEYPOINTS] = {"keypoints", 1 << CLIKA_TASK_POSE | 1 << CLIKA_TASK_DETECT,
                             parse_keypoints,
                             "COUNTxVALUES, such as 17x3 with scores or 5x2 without",
                             .limit = CLIKA_MAX_KEYPOINTS,
                             .about =
                                 "The keypoints that end each row, at most 1024: 17x3 for 17 with "
                                 "scores, 5x2 for 5 without. Default: 17x3 for task=pose"},
    [CLIKA_KEY_DENORMALIZE] =
        {"denormalize", 1 << CLIKA_TASK_IMAGE, parse_choice,
         .choices = {"none", "unit", "symmetric", "imagenet"},
         .about = "The range of a picture that comes out, as for normalize. Default: the input's"},
    [CLIKA_KEY_SCORES] = {"scores", CLASSIFY | DETECT | MAPS | TEXT | VAD | EVENTS, parse_choice,
                          .choices = {"probabilities", "logits", "multi-label"},
                          .about = "What the scores are: probabilities, logits (for a softmax) or "
                                   "multi-label (for a sigmoid each). Default: recognised"},
    [CLIKA_KEY_LABELS] =
        {"labels", SCORED, .live = TRUE,
         .about = "A file with the names of the classes; or coco, coco91, voc, face or person"},
    [CLIKA_KEY_CLASSES] =
        {"classes", SCORED, .live = TRUE,
         .about = "The labels or class numbers to report, separated by commas. Default: all"},
    [CLIKA_KEY_THRESHOLD] = {"threshold", SCORED, parse_number, .limit = 1, .live = TRUE,
                             .about = "The lowest score to report, or to start a segment. Default: "
                                      "0.25; 0 for a classifier; 0.5 for text and segments"},
    [CLIKA_KEY_IOU] = {"iou", DETECT, parse_number, .limit = 1, .live = TRUE,
                       .about = "A box that overlaps a better one of its class by more is dropped; "
                                "1 keeps all. Default: 0.45"},
    [CLIKA_KEY_TOP] = {"top", CLASSIFY | TEXT | DETECT | EVENTS, parse_count, .limit = MAX_TOP,
                       .live = TRUE,
                       .about = "The most objects or classes to report. Default: 300 objects, 1000 "
                                "faces or lines of text, 5 classes"},
};

char *
clika_join_choices (GPtrArray *words)
{
  GString *list = g_string_new (NULL);

  for (guint i = 0; i < words->len; i++) {
    if (i > 0)
      g_string_append (list, i + 1 < words->len ? ", " : " or ");
    g_string_append (list, words->pdata[i]);
  }
  g_ptr_array_unref (words);
  return g_string_free (list, FALSE);
}

static GPtrArray *
list_choices (const Key *key)
{
  GPtrArray *choices = g_ptr_array_new ();

  if (key == &keys[CLIKA_KEY_FAMILY])
    for (const ClikaBuiltin *family = clika_builtin_families; family->name; family++)
      g_ptr_array_add (choices, (gpointer) family->name);
  if (key == &keys[CLIKA_KEY_LAYOUT])
    for (guint i = 0; clika_layout_get (i); i++)
      g_ptr_array_add (choices, (gpointer) clika_layout_get (i)->name);
  for (guint i = 0; key->choices[i]; i++)
    g_ptr_array_add (choices, (gpointer) key->choices[i]);
  return choices;
}

char *
clika_key_explain (ClikaKey which)
{
  const Key *key = &keys[which];

  if (key->parse == parse_choice)
    return clika_join_choices (list_choices (key));
  if (key->parse == parse_count)
    return g_strdup_printf ("a whole number from 1 to %u", key->limit);
  if (key->parse == parse_number)
    return g_strdup_printf ("a number from 0 to %u", key->limit);
  return g_strdup (key->form);
}

gboolean
clika_key_find (const char *name, ClikaKey *key, GError **error)
{
  g_autofree char *plain = g_strdelimit (g_ascii_strdown (name, -1), "_", '-');

  for (*key = 0; *key < CLIKA_N_KEYS; (*key)++)
    if (g_str_equal (plain, keys[*key].name))
      return TRUE;

  GPtrArray *names = g_ptr_array_new ();
  for (guint i = CLIKA_KEY_TASK; i < CLIKA_N_KEYS; i++)
    g_ptr_array_add (names, (gpointer) keys[i].name);
  g_autofree char *known = clika_join_choices (names);
  return CLIKA_FAIL (error, INVALID_ARGUMENT, "there is no setting '%s'; use %s", name, known);
}

const char *
clika_key_name (ClikaKey key)
{
  return keys[key].name;
}

const char *
clika_key_get_choice (ClikaKey key, guint choice)
{
  return keys[key].choices[choice];
}

gboolean
clika_key_applies (ClikaKey key, ClikaMedium medium, ClikaTaskKind task)
{
  return keys[key].tasks & 1U << task && (!keys[key].media || keys[key].media & 1U << medium);
}

gboolean
clika_key_parse (ClikaKey which, const char *text, ClikaSetting *setting, GError **error)
{
  const Key *key = &keys[which];

  if (!text || !*text)
    return TRUE;
  if (!key->parse) {
    setting->text = g_strdup (text);
    return TRUE;
  }

  g_autofree char *plain = g_strstrip (g_ascii_strdown (text, -1));
  if (!*plain || g_str_equal (plain, "auto"))
    return TRUE;
  if (!key->parse (key, plain, setting)) {
    g_autofree char *form = clika_key_explain (which);
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "%s cannot be '%s'; it takes %s", key->name, text,
                       form);
  }
  setting->text = g_steal_pointer (&plain);
  return TRUE;
}

gboolean
clika_setting_check (const char *name, const char *value, GError **error)
{
  if (!CLIKA_GIVEN (name, error) || !CLIKA_GIVEN (value, error))
    return FALSE;

  ClikaSetting setting = {0};
  ClikaKey key;
  const gboolean valid =
      clika_key_find (name, &key, error) && clika_key_parse (key, value, &setting, error);

  g_free (setting.text);
  return valid;
}

gboolean
clika_setting_is_live (const char *name)
{
  ClikaKey key;

  return name && clika_key_find (name, &key, NULL) && keys[key].live;
}

gboolean
clika_setting_get_info (guint index, ClikaSettingInfo *info)
{
  if (!info || index >= CLIKA_N_KEYS - CLIKA_KEY_TASK)
    return FALSE;

  const Key *key = &keys[CLIKA_KEY_TASK + index];
  *info = (ClikaSettingInfo){key->name, key->about, CLIKA_SETTING_TEXT, key->limit, key->live};
  if (key->parse == parse_count)
    info->form = CLIKA_SETTING_COUNT;
  else if (key->parse == parse_number)
    info->form = CLIKA_SETTING_NUMBER;
  return TRUE;
}
