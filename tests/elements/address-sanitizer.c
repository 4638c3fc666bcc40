/* What AddressSanitizer needs to know in a program that uses GStreamer. */

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer looks these names up
const char *__asan_default_options (void);
const char *__lsan_default_suppressions (void);

/* GLib has no frame pointers, and a suppression must see past it. */
const char *
__asan_default_options (void)
{
  return "fast_unwind_on_malloc=0:malloc_context_size=8";
}

/* What libraries keep for the life of the process: old tables of quarks, fonts, log handlers.
 * And a pad that decodebin loses in 1.22, if it is stopped while it exposes that. */
const char *
__lsan_default_suppressions (void)
{
  return "leak:call_init\nleak:g_quark_from\nleak:g_intern_\nleak:libfontconfig\n"
         "leak:gst_debug_add_log_function\nleak:libgstplayback\n";
}
// NOLINTEND(bugprone-reserved-identifier)
