/* A device's memory, and the ways into and out of it. */
#pragma once

#include "kernels/cuda/queue.cuh"

/* memory.cu */

/* For the current device, once or more. */
cudaError_t start_memory (int device);
cudaError_t allocate_from_pool (int device, size_t size, void **memory);
/* Starts a copy between any two kinds of memory. */
cudaError_t start_copy (const ClikaRowCopy &rows, cudaStream_t stream);

ClikaCudaStatus allocate (int device, size_t size, void **memory);
void free_memory (int device, void *memory);
ClikaCudaStatus allocate_pinned (int device, size_t size, void **memory);
void free_pinned (int device, void *memory);
ClikaCudaStatus copy_now (int device, const ClikaRowCopy *rows);
ClikaCudaStatus measure_memory (int device, ClikaCudaMemory *memory);
void reset_peaks (int device);
void empty_cache (int device);

/* staging.cu */

/* Once the queue's stream is empty: delivers its downloads, and takes back what was borrowed. */
void finish_staging (ClikaCudaQueue *queue);
void free_staging (ClikaCudaQueue *queue);

void copy_rows (ClikaCudaQueue *queue, const ClikaRowCopy *rows, ClikaCopyKind kind);
void *borrow (ClikaCudaQueue *queue, size_t size);
bool can_read (ClikaCudaQueue *queue, const void *memory);
