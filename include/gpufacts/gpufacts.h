/* The C interface of gpufacts. Link with -lgpufacts. Any thread may call it, and no exception crosses it. */
#ifndef GPUFACTS_H
#define GPUFACTS_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From 2 up, these are the exit codes of the gpufacts command. */
typedef enum gpufacts_status {
  GPUFACTS_OK = 0,
  GPUFACTS_NO_VALUE = 1, /* The field exists, but has only a reason. */
  GPUFACTS_BAD_INPUT = 2,
  GPUFACTS_NO_SUCH_GPU = 6,
  GPUFACTS_DRIVER_NOT_LOADED = 9,
  GPUFACTS_LIBRARY_MISSING = 12,
  GPUFACTS_GPU_LOST = 15,
  GPUFACTS_DRIVER_MISMATCH = 18,
  GPUFACTS_FAILED = 255
} gpufacts_status;

const char* gpufacts_version(void);
/* What went wrong in this thread's last call that did not give GPUFACTS_OK; for GPUFACTS_NO_VALUE, the reason. */
const char* gpufacts_error_message(void);

/* Every answer is a result: a tree of records, with the keys and units of the command's JSON. Records and their texts
 * live until the result is freed. */
typedef struct gpufacts_result gpufacts_result;
typedef struct gpufacts_record gpufacts_record;

const gpufacts_record* gpufacts_root(const gpufacts_result* result);
const char* gpufacts_json(gpufacts_result* result);
void gpufacts_free(gpufacts_result* result);

gpufacts_status gpufacts_number(const gpufacts_record* record, const char* name, double* number);
gpufacts_status gpufacts_flag(const gpufacts_record* record, const char* name, int* flag);
gpufacts_status gpufacts_text(const gpufacts_record* record, const char* name, const char** text);
/* A record within a record, such as "system". */
gpufacts_status gpufacts_part(const gpufacts_record* record, const char* name, const gpufacts_record** part);
/* The length and the items of a list, such as "gpus". */
gpufacts_status gpufacts_count(const gpufacts_record* record, const char* name, size_t* count);
gpufacts_status gpufacts_item(const gpufacts_record* record, const char* name, size_t place,
                              const gpufacts_record** item);

/* Below, lists are joined by commas and NULL means all; gpus is as for --id. A timeout of 0 means the default. */

/* Reads this machine. A broken driver is no error here: see "problems". Reading all fields initialises CUDA.
 * Among chosen fields, "processes" asks for those. */
gpufacts_status gpufacts_snapshot(const char* fields, const char* gpus, double timeout_seconds,
                                  gpufacts_result** result);
/* A snapshot or nvidia-smi's XML from a file; for NULL, the built-in recording of an H100. */
gpufacts_status gpufacts_load(const char* path, gpufacts_result** result);

/* Called about ten times a second on the caller's thread, with done from 0 to 1. It returns 0 to stop the work. */
typedef int (*gpufacts_progress)(const char* activity, double done, void* context);

/* As `gpufacts check`; with load_seconds above 0, as `check --load`. Pass 0 to expect no number of GPUs. */
gpufacts_status gpufacts_check(const char* gpus, int expected_gpus, double load_seconds, int even_if_busy,
                               gpufacts_progress progress, void* context, gpufacts_result** result);
/* As `gpufacts bench`; with sustain_seconds above 0, as `bench --sustain`. */
gpufacts_status gpufacts_bench(const char* gpus, const char* tests, double sustain_seconds, int even_if_busy,
                               gpufacts_progress progress, void* context, gpufacts_result** result);

/* As `gpufacts pick`: the list "gpus", each with its "uuid". The size is as for --free, or NULL. With hold, no other
 * pick gets them until this process and its forks have ended. Where too few fit, it gives GPUFACTS_NO_VALUE. */
gpufacts_status gpufacts_pick(int count, const char* free_size, double wait_seconds, int hold,
                              gpufacts_progress progress, void* context, gpufacts_result** result);

typedef struct gpufacts_tracker gpufacts_tracker;
typedef struct gpufacts_region gpufacts_region;

/* The CUDA device on which the calling thread has a context, or -1. It lets another thread open that device. */
int gpufacts_current_cuda_device(void);
/* Takes an NVML index or a UUID, "cuda:N" for CUDA's device N, or NULL for the thread's current CUDA device and
 * failing that the only GPU. An interval of 0 means the default. */
gpufacts_status gpufacts_tracker_open(const char* gpu, double interval_seconds, double timeout_seconds,
                                      gpufacts_tracker** tracker);
/* The timing is "host", as above, or "gpu": a region then lasts from where its stream reaches its beginning to where
 * that reaches its end, and nothing has to wait. */
gpufacts_status gpufacts_tracker_open_timed(const char* gpu, double interval_seconds, double timeout_seconds,
                                            const char* timing, gpufacts_tracker** tracker);
void gpufacts_tracker_close(gpufacts_tracker* tracker);
/* "index", "name", "uuid" and "memory_reserved"; and "cuda_device" once the program has initialised CUDA. */
gpufacts_status gpufacts_tracker_gpu(gpufacts_tracker* tracker, gpufacts_result** result);
/* Samples these fields too from now on. It waits for their first sample. */
gpufacts_status gpufacts_tracker_add_fields(gpufacts_tracker* tracker, const char* fields);
/* From the last call to the newest sample. It also holds each sampled field under its name: the mean of an averaged
 * one, with the percent of the time that it covers in the part "coverage", and else the newest reading. */
gpufacts_status gpufacts_tracker_update(gpufacts_tracker* tracker, gpufacts_result** result);
gpufacts_status gpufacts_tracker_summary(gpufacts_tracker* tracker, const char* name, gpufacts_result** result);
/* The list "regions": those that samples have covered since the last call, oldest first. It does not wait. */
gpufacts_status gpufacts_tracker_take(gpufacts_tracker* tracker, const char* name, gpufacts_result** result);
/* Forgets every region of that name that has begun. */
gpufacts_status gpufacts_tracker_reset(gpufacts_tracker* tracker, const char* name);
/* Narrows the calling thread to its allowed CPUs near the GPU. With none it changes nothing: GPUFACTS_NO_VALUE. */
gpufacts_status gpufacts_tracker_pin_thread(gpufacts_tracker* tracker);

/* The precision is the name of a peak, such as "fp32" or "tensor.bf16", which "bf16" and NULL mean too. With the timing
 * "host", synchronise the device yourself before both calls, or the region will not hold its own kernels. */
gpufacts_status gpufacts_region_begin(gpufacts_tracker* tracker, const char* name, double flops, const char* precision,
                                      gpufacts_region** region);
/* The same with items, which are tokens, images or whatever else it handles; and with a cudaStream_t or a CUstream for
 * the timing "gpu". NULL is CUDA's default stream. */
struct CUstream_st;
gpufacts_status gpufacts_region_begin_on(gpufacts_tracker* tracker, const char* name, double flops,
                                         const char* precision, double items, struct CUstream_st* stream,
                                         gpufacts_region** region);
/* For work that is known only once it is done. */
gpufacts_status gpufacts_region_set_work(gpufacts_region* region, double flops, const char* precision, double items);
/* Ends and frees it. */
void gpufacts_region_end(gpufacts_region* region);
/* The same for one that could not finish its work, of which only the time and the energy count. */
void gpufacts_region_fail(gpufacts_region* region);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
