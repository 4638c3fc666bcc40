/* Settings are the one language of descriptions: families, metadata, files and properties all come
 * down to names and values, which are listed and parsed here. */
#pragma once

#include <clika/description.h>

#include "engine/tasks/decoder.h"

typedef enum {
  /* These two are only for built-in families. */
  CLIKA_KEY_SIGNATURE,
  CLIKA_KEY_NORMALIZATIONS, /* those of the models that look alike, in words */
  CLIKA_KEY_TASK,
  CLIKA_KEY_FAMILY,
  CLIKA_KEY_MEDIA,
  CLIKA_KEY_STATE,
  CLIKA_KEY_INPUTS,
  CLIKA_KEY_SIZE,
  CLIKA_KEY_SHORT_SIDE,
  CLIKA_KEY_LONG_SIDE,
  CLIKA_KEY_STRIDE,
  CLIKA_KEY_CHANNELS,
  CLIKA_KEY_RESIZE,
  CLIKA_KEY_FILL,
  CLIKA_KEY_COLOR,
  CLIKA_KEY_NORMALIZE,
  CLIKA_KEY_MEAN,
  CLIKA_KEY_STD,
  CLIKA_KEY_REGIONS,
  CLIKA_KEY_MARGIN,
  CLIKA_KEY_ALIGN,
  CLIKA_KEY_REFRESH,
  CLIKA_KEY_TILES,
  CLIKA_KEY_RATE,
  CLIKA_KEY_WINDOW,
  CLIKA_KEY_HOP,
  CLIKA_KEY_FEATURES,
  CLIKA_KEY_SCALE,
  CLIKA_KEY_FRAME_LENGTH,
  CLIKA_KEY_FRAME_HOP,
  CLIKA_KEY_TAPER,
  CLIKA_KEY_BINS,
  CLIKA_KEY_LOW_FREQUENCY,
  CLIKA_KEY_HIGH_FREQUENCY,
  CLIKA_KEY_CMVN,
  CLIKA_KEY_DELAY,
  CLIKA_KEY_HYSTERESIS,
  CLIKA_KEY_MIN_DURATION,
  CLIKA_KEY_MIN_GAP,
  CLIKA_KEY_RESET_AFTER,
  CLIKA_KEY_LANGUAGE,
  CLIKA_KEY_TRANSLATE,
  CLIKA_KEY_LAYOUT,
  CLIKA_KEY_OUTPUTS,
  CLIKA_KEY_COLUMNS,
  CLIKA_KEY_COORDINATES,
  CLIKA_KEY_ANCHORS,
  CLIKA_KEY_ANCHOR_ORDER,
  CLIKA_KEY_CLASS_COUNT,
  CLIKA_KEY_FIRST_CLASS,
  CLIKA_KEY_KEYPOINTS,
  CLIKA_KEY_DENORMALIZE,
  CLIKA_KEY_SCORES,
  CLIKA_KEY_LABELS,
  CLIKA_KEY_CLASSES,
  CLIKA_KEY_THRESHOLD,
  CLIKA_KEY_IOU,
  CLIKA_KEY_TOP,
  CLIKA_N_KEYS,
} ClikaKey;

/* In rising priority. */
typedef enum {
  CLIKA_SOURCE_DEFAULT,
  CLIKA_SOURCE_FAMILY,
  CLIKA_SOURCE_MODEL, /* its inputs, outputs and graph */
  CLIKA_SOURCE_METADATA,
  CLIKA_SOURCE_HUB, /* the JSON files of a hub's folder */
  CLIKA_SOURCE_FILE,
  CLIKA_SOURCE_CALLER,
  CLIKA_N_SOURCES,
} ClikaSource;

/* The choices of the settings that have no public type. */
enum {
  CLIKA_CHANNELS_FIRST,
  CLIKA_CHANNELS_LAST
};
enum {
  CLIKA_COORDINATES_PIXELS,
  CLIKA_COORDINATES_FRACTIONS
};
enum {
  CLIKA_ALIGN_ANGLE,
  CLIKA_ALIGN_NONE,
  CLIKA_ALIGN_FACE
};
enum {
  CLIKA_ANCHORS_XY,
  CLIKA_ANCHORS_YX
};
enum {
  CLIKA_NORMALIZE_NONE,
  CLIKA_NORMALIZE_UNIT,
  CLIKA_NORMALIZE_SYMMETRIC,
  CLIKA_NORMALIZE_IMAGENET,
};

/* What "cmvn" takes in place of a file. */
extern const char *const clika_cmvn_words[];

#define CLIKA_MAX_INPUT_SIDE 16384
#define CLIKA_MAX_RATE 384000
#define CLIKA_MAX_WINDOW (1 << 24)
#define CLIKA_MAX_FRAME_LENGTH 16384

typedef struct {
  char *text; /* NULL when it is not set */
  ClikaSource source;
  union {
    guint choice; /* an index, among families and layouts too */
    guint count;
    float number;
    float channels[3];
    struct {
      int width, height; /* both -1 for "frame" and "native" */
    };
    struct {
      int least, most;
    };
    ClikaColumns columns;
  };
} ClikaSetting;

/* Names are matched in any letter case, and with "_" for "-". */
gboolean clika_key_find (const char *name, ClikaKey *key, GError **error);
const char *clika_key_name (ClikaKey key);
gboolean clika_key_applies (ClikaKey key, ClikaMedium medium, ClikaTaskKind task);
/* The word for a choice of a setting whose choices are fixed. */
const char *clika_key_get_choice (ClikaKey key, guint choice);
/* "a, b or c". Frees @words, an array of strings that it does not own. */
char *clika_join_choices (GPtrArray *words);
/* The values that it takes, in words. Free with g_free(). */
char *clika_key_explain (ClikaKey which);
/* Fills @setting but for its source. A NULL or empty @text leaves it unset, as does "auto" unless
 * the key takes free text. */
gboolean clika_key_parse (ClikaKey which, const char *text, ClikaSetting *setting, GError **error);
