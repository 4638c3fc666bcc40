/* How integers stand for real numbers: q means (q - zero) * scale. */
#pragma once

typedef struct {
  float scale;
  int zero;
} ClikaQuantisation;
