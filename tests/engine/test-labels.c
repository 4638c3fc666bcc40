/* Label files in the forms that people have them in. */
#include <glib/gstdio.h>

#include <clika/status.h>

#include "engine/describe/label-file.h"

typedef struct {
  const char *file, *text;
  guint n_classes;
  const char *expected; /* the labels joined by "|", or a part of the error */
} Case;

#define PETS "cat|guinea pig|héron"

static const Case good[] = {
    {"plain.txt", "cat\nguinea pig\nhéron\n", 3, PETS},
    {"no-last-newline.txt", "cat\nguinea pig\nhéron", 3, PETS},
    {"windows.txt",
     "\xef\xbb\xbf"
     "cat\r\nguinea pig\r\nhéron\r\n",
     3, PETS},
    {"old-mac.txt", "cat\rguinea pig\rhéron\r", 3, PETS},
    {"untidy.names", "\n  cat \n\n\tguinea pig\n \nhéron\n\n", 3, PETS},
    {"quoted.csv", "\"cat\"\n\"guinea pig\"\n'héron'\n", 3, PETS},
    {"indexed.txt", "0 cat\n1  guinea pig\n2\théron\n", 3, PETS},
    {"shuffled.txt", "2: héron\n0: cat\n1: guinea pig\n", 3, PETS},
    {"indexed.csv", "0,cat\n1;guinea pig\n2=héron\n", 3, PETS},
    {"spreadsheet.csv", "\"0\",\"cat\",\n\"1\",\"guinea pig\",\n\"2\",\"héron\",\n", 3, PETS},
    {"empty-rows.csv", "0,cat\n,\n1,guinea pig\n2,héron\n,\n", 3, PETS},
    {"headings.csv", "id;name\n0;cat\n1;guinea pig\n2;héron\n", 3, PETS},
    {"audioset.csv", "index,mid,display_name\n0,/m/09x0r,Speech\n1,/t/dd00001,\"Baby, crying\"\n",
     2, "Speech|Baby, crying"},
    {"wide.csv", "Idx\tRatio\tName\tNote\n1\t0.1\tcat\tx\n2\t0.2\tguinea pig\t\n3\t0.7\théron\ty\n",
     3, PETS},
    {"names-first.csv", "label, class_id\nhéron, 2\ncat, 0\n,\nguinea pig, 1\n", 3, PETS},
    {"colours.csv", "name,r,g,b\ncat,0,0,0\nguinea pig,64,0,0\nhéron,0,64,0\n", 3, PETS},
    {"german.csv", "Nr;Klasse\n;\n0;cat\n1;guinea pig\n2;héron\n", 3, PETS},
    {"form.csv", "0,name\n1,date\n", 2, "name|date"},
    {"synonyms.txt", "cat, tabby\nguinea pig, cavy\n", 2, "cat, tabby|guinea pig, cavy"},
    {"marks.txt", "a\n,\n;\n", 3, "a|,|;"},
    {"decimals.csv", "0.0,cat\n1.0,guinea pig\n\"2.00\",héron\n", 3, PETS},
    {"decimal-commas.csv", "0,0;cat\n1,00E+00\tguinea pig\n\"2,0\",héron\n", 3, PETS},
    {"scientific.csv", "0E+00,cat\n0.2e1,héron\n1.00E+00,guinea pig\n", 3, PETS},
    {"numbers-as-names.csv", "0,10;\n1,20;\n", 2, "10|20"},
    {"enumerated.txt", "1. cat\n2. guinea pig\n3. héron\n", 3, PETS},
    {"bottles.txt", "0.5 litres\n1 litre\n", 2, "0.5 litres|1 litre"},
    {"from-one.txt", "1 cat\n2 guinea pig\n3 héron\n", 3, PETS},
    {"background.txt", "1 cat\n2 guinea pig\n3 héron\n", 4, "0|" PETS},
    {"gaps.txt", "0 cat\n3 dog\n", 4, "cat|1|2|dog"},
    {"signs.txt", "30 km/h\n50 km/h\n", 2, "30 km/h|50 km/h"},
    {"digits.txt", "1\n0\n7\n", 3, "1|0|7"},
    {"synsets.txt", "n02123045 cat, tabby\nn02364673 guinea pig, Cavia\nn02009229 héron\n", 3,
     PETS},
    {"semicolons.txt", "cat;guinea pig; héron;\n", 3, PETS},
    {"commas.txt", "cat, guinea pig,héron\n", 3, PETS},
    {"one.txt", "Smith, John\n", 1, "Smith, John"},
    {"dict.txt", "{0: 'cat',\n 1: \"guinea pig\",\n 2: 'h\\xe9ron'}\n", 3, PETS},
    {"escapes.txt", "['it\\'s', \"\\\"q\\\"\", 'a\\\\xb', '\\u732b']", 4, "it's|\"q\"|a\\xb|猫"},
    {"brackets.txt", "[blank]\na\n", 2, "[blank]|a"},
    {"map.yaml",
     "path: ../pets # root\nkpt_shape: [17, 3]\nnames:\n  0: cat\n  1: guinea pig # cavy\n"
     "  2: 'héron'\ndownload: |\n  names: no\n",
     3, PETS},
    {"flow.YML", "nc: 3\nroboflow: {names: [no]}\nNames: ['cat', guinea pig,\n  \"héron\"]\n", 3,
     PETS},
    {"list.yaml", "names:\n- cat\n- guinea pig\n- héron\n", 3, PETS},
    {"config.json",
     "{\"a\": {\"b\": []}, \"id2label\": {\"2\": \"h\\u00e9ron\", \"0\": \"cat\", \"1\": \"guinea "
     "pig\"}}",
     3, PETS},
    {"map.json", "{\"0\": \"cat\", \"1\": \"guinea pig\", \"2\": \"héron\"}", 3, PETS},
    {"list.json", "[\"cat\", \"guinea pig\", \"héron\"]", 3, PETS},
};

static const Case bad[] = {
    {"empty.txt", " \n\n", 3, "no labels"},
    {"latin1.txt", "h\xe9ron\n", 1, "UTF-8"},
    {"cut-off.txt", "{0: 'cat',\n 1: 'dog", 2, "not a list"},
    {"titled.csv", "Pets\n0,cat\n1,dog\n", 3, "'Pets' has no class number"},
    {"spoiled.csv", "n/a,cat\n1,dog\n2,cow\n", 3, "'n/a,cat' has no class number"},
    {"unclear.csv", "Nr;Art;Klasse\n0;pet;cat\n1;pet;dog\n", 2, "which column has the labels"},
    {"ragged.csv", "id,name\n0,cat\n1;dog\n2,cow\n", 3, "'1;dog' has too few columns"},
    {"twice.txt", "0 cat\n0 dog\n", 2, "class 0 is both 'cat' and 'dog'"},
    {"huge-index.txt", "0 cat\n99999999999 dog\n", 2, "'99999999999' is not a class number"},
    {"fraction.csv", "0.0,cat\n1.5,dog\n", 2, "'1.5' is not a class number"},
    {"rounded.csv", "0E+00,cat\n1E+01,dog\n1E+01,cow\n", 3, "class 10 is both"},
    {"empty.yaml", "", 1, "no list"},
    {"nameless.yaml", "path: here\n", 1, "'names'"},
    {"unclosed.yaml", "nc: 2\nnames: [cat, dog\n", 2, "line 3"},
    {"nested.yaml", "names:\n  0: [cat]\n", 1, "line 2"},
    {"deep.yaml", "a: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", 1, "nested"},
};

static ClikaLabels *
read_case (const Case *test, GError **error)
{
  g_autofree char *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree char *path = g_build_filename (folder, test->file, NULL);

  g_assert_true (
      g_file_set_contents_full (path, test->text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  ClikaLabels *labels = clika_labels_read (path, test->n_classes, error);
  g_remove (path);
  g_rmdir (folder);
  return labels;
}

static void
test_good (gconstpointer data)
{
  const Case *test = data;
  g_autoptr (GError) error = NULL;
  g_autoptr (ClikaLabels) labels = read_case (test, &error);

  g_assert_no_error (error);
  g_autofree char *joined = g_strjoinv ("|", labels->names);
  g_assert_cmpstr (joined, ==, test->expected);
  g_assert_cmpuint (labels->count, ==, test->n_classes);
}

static void
test_bad (gconstpointer data)
{
  const Case *test = data;
  g_autoptr (GError) error = NULL;

  g_assert_null (read_case (test, &error));
  g_test_message ("%s", error->message);
  g_assert_nonnull (strstr (error->message, test->expected));
}

static void
test_not_a_file (void)
{
  g_autoptr (GError) missing = NULL, folder = NULL;

  g_assert_null (clika_labels_read ("no-such-labels.txt", 0, &missing));
  g_assert_error (missing, CLIKA_ERROR, CLIKA_STATUS_NOT_FOUND);
  g_assert_null (clika_labels_read (".", 0, &folder));
  g_assert_error (folder, CLIKA_ERROR, CLIKA_STATUS_IO_ERROR);
}

static void
add_cases (const Case *cases, gsize count, GTestDataFunc function)
{
  for (gsize i = 0; i < count; i++) {
    g_autofree char *name = g_strconcat ("/labels/", cases[i].file, NULL);
    g_test_add_data_func (name, &cases[i], function);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_cases (good, G_N_ELEMENTS (good), test_good);
  add_cases (bad, G_N_ELEMENTS (bad), test_bad);
  g_test_add_func ("/labels/not-a-file", test_not_a_file);
  return g_test_run ();
}
