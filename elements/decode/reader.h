/* [source !] decodebin, for one reading of one input. It decodes the first track of the wanted
 * kind, and no other. Its source's messages name the location and hide its password. */
#pragma once

#include "elements/common/location.h"
#include "elements/decode/input.h"

/* The track that is wanted, and the way to it. */
typedef struct {
  ClikaTrackKind kind;
  const char *raw_type; /* "video/x-raw" */
  /* Optional: sees each element that decodebin adds. */
  void (*prepare_element) (GstElement *converter, GstElement *element);
  /* Optional: what to ask for first, of the @usable formats that a source offers. */
  GstCaps *(*choose_mode) (const GstCaps *usable);
  /* Optional: the @factories to try for @caps, in order; or NULL to leave them. */
  GValueArray *(*sort_factories) (GstElement *converter, const GstCaps *caps,
                                  const GValueArray *factories);
} ClikaTrackWish;

/* What readers are made from. It outlives them. */
typedef struct {
  const ClikaTrackWish *wish;
  GstElement *converter;  /* takes the raw track, at its pad "sink" */
  ClikaLocation location; /* zeroed if the input comes through the pad "sink" */
} ClikaReading;

/* The reference is not floating. */
GstElement *clika_reader_new (const ClikaReading *reading, GError **error);

/* Answers a caps or accept-caps query to @pad, where the input comes in. FALSE for any other. */
gboolean clika_reading_answer_query (const ClikaReading *reading, GstPad *pad, GstQuery *query);
