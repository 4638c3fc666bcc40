/* The whole API as one table of functions, for bindings that load the library at run time. */
#pragma once

#include <clika/clika.h>

G_BEGIN_DECLS

/* Changes when a function or a structure does. */
#define CLIKA_ABI_VERSION 1

/* In the table's order, without "clika_". New ones go at the end. */
/* clang-format off */
#define CLIKA_API_FUNCTIONS(X) \
  X (error_quark) X (status_name) X (device_is_present) X (device_start) X (device_get_name) \
  X (device_describe) X (device_get_memory_stats) X (device_reset_peaks) X (device_empty_cache) \
  X (context_new) X (context_new_full) X (context_ref) X (context_unref) X (context_get_device) \
  X (context_get_instruction_set) X (context_get_threads) X (context_measure_peak) \
  X (describe_devices) X (type_size) X (type_name) X (tensor_new) X (tensor_wrap) \
  X (tensor_new_sequence) X (tensor_get_item) X (tensor_cast) X (tensor_ref) X (tensor_unref) \
  X (tensor_get_element_type) X (tensor_get_rank) X (tensor_get_shape) X (tensor_get_count) \
  X (tensor_get_size) X (tensor_get_data) X (tensor_get_strides) X (tensor_is_dense) \
  X (tensor_get_device) X (format_shape) X (tensor_wrap_strided) X (tensor_reshape) \
  X (tensor_permute) X (tensor_slice) X (tensor_select) X (tensor_broadcast) \
  X (tensor_to_device) X (tensor_to) X (tensor_to_dense) X (tensor_copy) X (tensor_assign) \
  X (tensor_wrap_image) X (tensor_wrap_audio) X (tensor_to_layout) X (tensor_get_image) \
  X (tensor_get_audio) X (tensor_from_dlpack) X (tensor_to_dlpack) X (tensor_new_full) \
  X (tensor_new_from_data) X (tensor_new_range) X (tensor_new_random) X (tensor_read) \
  X (tensor_read_element) X (tensor_to_string) X (tensor_load_npy) X (tensor_save_npy) \
  X (combine) X (combine_take) X (combine_scalar) X (combine_scalar_take) X (scalar_combine) \
  X (scalar_combine_take) X (apply) X (apply_take) X (matmul) X (convert) X (reduce) \
  X (module_new_linear) X (module_new_function) X (module_new_sequential) X (module_forward) \
  X (module_ref) X (module_unref) X (queue_new) X (queue_wait) X (tensor_is_ready) \
  X (tensor_wait) X (tensor_on_ready) X (model_call) X (model_load) X (model_load_bytes) \
  X (model_ref) X (model_unref) X (model_check_support) X (model_list_unsupported) \
  X (model_get_context) X (model_get_path) X (model_get_n_inputs) X (model_get_n_outputs) \
  X (model_get_input) X (model_get_output) X (model_find_input) X (model_find_output) \
  X (model_get_metadata) X (model_set_batching) X (model_allow_direct_runs) \
  X (model_count_useful_requests) X (model_get_counts) X (request_new) X (request_free) \
  X (request_set_input) X (request_set_named_input) X (request_set_output) \
  X (request_set_named_output) X (request_set_frames) X (request_prepare) X (request_run) \
  X (request_submit) X (request_cancel) X (request_get_output) X (request_get_named_output) \
  X (request_profile) X (operator_lookup) X (operator_get_schema) X (operator_has_kernel) \
  X (operators_dump) X (operators_check) X (operator_call) X (operator_redispatch) \
  X (operator_register) X (scope_new) X (scope_new_for_request) X (scope_free) \
  X (scope_get_shape) X (scope_set_int) X (scope_set_float) X (expr_int) X (expr_float) \
  X (expr_combine) X (expr_is_constant) X (expr_to_string) X (expr_guard_int) \
  X (expr_guard_bool) X (expr_guard_float) X (expr_expect) X (scope_get_guard) X (scope_check) \
  X (scope_test_strides) X (map_sample) X (map_get_bytes) X (results_new_skipped) \
  X (results_new_imported) X (results_add_tracks) X (results_merge) X (results_transform) \
  X (results_scale) X (results_pack) X (results_unpack) X (results_ref) X (results_unref) \
  X (results_get_flags) X (results_get_width) X (results_get_height) X (results_found_something) \
  X (results_have_news) X (results_get_n_objects) X (results_get_object) \
  X (results_get_n_classes) X (results_get_class) X (results_get_n_tensors) \
  X (results_get_tensor) X (results_get_n_maps) X (results_get_map) X (results_get_n_counters) \
  X (results_get_counter) X (results_get_n_events) X (results_get_event) X (results_find_object) \
  X (results_get_text) X (results_get_embedding) X (results_get_span) X (results_get_segment) \
  X (results_get_sound) X (analyzer_new) X (analyzer_ref) X (analyzer_unref) \
  X (analyzer_get_model) X (analyzer_get_description) X (setting_is_live) X (analyzer_set) \
  X (history_new) X (history_ref) X (history_unref) X (history_reset) X (job_new) X (job_free) \
  X (job_get_analyzer) X (job_submit) X (job_submit_input) X (job_cancel) X (job_finish) \
  X (job_get_mapping) X (job_find_best_score) X (register_decoder) X (decoding_get_output) \
  X (decoding_get_batch_index) X (decoding_get_input) X (decoding_get_threshold) \
  X (decoding_add_object) X (decoding_add_class) X (decoding_set_embedding) \
  X (decoding_set_text) X (description_new) X (description_ref) X (description_unref) \
  X (model_find_medium) X (description_get_medium) X (description_get_task) \
  X (description_get_frame_input) X (description_get_setting) X (description_to_string) \
  X (setting_check) X (setting_get_info) X (frame_get_mapping) X (label_filter_new) \
  X (label_filter_free) X (label_filter_passes) X (label_filter_find_uncovered) \
  X (description_get_sound_input) X (description_make_sound_inputs) X (listener_new) \
  X (listener_new_cutter) X (listener_free) X (listener_get_input) X (listener_hear) \
  X (listener_finish) X (listener_reset) X (listener_cancel) X (listener_get_stats) \
  X (model_load_data) X (error_free) X (free) X (tensor_job_new) X (tensor_job_free) \
  X (tensor_job_submit) X (tensor_job_cancel) X (tensor_job_reset) X (tracker_new) \
  X (tracker_free) X (tracker_update) X (tracker_restart) X (tracker_find_unknown_class) \
  X (model_transcribes) X (transcriber_new) X (transcriber_free) X (transcriber_get_rate) \
  X (transcriber_get_span) X (transcriber_run) X (transcriber_get_phrases) \
  X (transcriber_cancel) X (transcriber_reset) X (tensor_from_dlpack_versioned) \
  X (tensor_to_dlpack_versioned) X (tensor_is_read_only) X (map_sample_pixels) \
  X (tensor_to_read_only)
/* clang-format on */

#define CLIKA_API_MEMBER(name) \
  __typeof__ (clika_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define CLIKA_API_NAME(name) #name " "

typedef struct {
  CLIKA_API_FUNCTIONS (CLIKA_API_MEMBER)
} ClikaApi;

/* The names, each followed by a space. */
#define CLIKA_API_LAYOUT CLIKA_API_FUNCTIONS (CLIKA_API_NAME)
/* From 5381, times 33 plus each byte, modulo 2^32. */
#define CLIKA_API_FINGERPRINT g_str_hash (CLIKA_API_LAYOUT)

/* Fails with CLIKA_STATUS_ABI_MISMATCH on another version, and then on a fingerprint that is not
 * that of the table or of its start. The table lasts as long as the process. Thread-safe. */
CLIKA_API const ClikaApi *clika_get_api (guint32 abi_version, guint32 fingerprint, GError **error);

G_END_DECLS
