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
  GPUFACTS_NO_VALUE = 1, /* The field exists but has no value. gpufacts_error_message() says why. */
  GPUFACTS_BAD_INPUT = 2,
  GPUFACTS_NO_SUCH_GPU = 6,
  GPUFACTS_DRIVER_NOT_LOADED = 9,
  GPUFACTS_LIBRARY_MISSING = 12,
  GPUFACTS_GPU_LOST = 15,
  GPUFACTS_DRIVER_MISMATCH = 18,
  GPUFACTS_FAILED = 255
} gpufacts_status;

const char* gpufacts_version(void);
/* What went wrong in this thread's last call that did not return GPUFACTS_OK.
 * After GPUFACTS_NO_VALUE, it is the reason why the value is missing. */
const char* gpufacts_error_message(void);

/* Every answer is a result: a tree of records, with the keys and units of the command's JSON. Records and their strings
 * are valid until the result is freed. */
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

/* In the functions below, a list is a comma-separated string and NULL means all. "gpus" is written as for --id.
 * A timeout of 0 means the default. */

/* Reads this machine. A broken driver is not an error: it is listed under "problems". Reading all fields initialises
 * CUDA. If you choose the fields, add "processes" to get the process lists too. */
gpufacts_status gpufacts_snapshot(const char* fields, const char* gpus, double timeout_seconds,
                                  gpufacts_result** result);
/* Loads a snapshot, nvidia-smi's output or a bug report. A NULL path loads the built-in recording of an H100. */
gpufacts_status gpufacts_load(const char* path, gpufacts_result** result);

/* Called about ten times a second on the caller's thread, with done from 0 to 1. Return 0 to stop the work. */
typedef int (*gpufacts_progress)(const char* activity, double done, void* context);

/* Runs `gpufacts check`, or `check --load` if load_seconds is above 0. An expected_gpus of 0 accepts any number. */
gpufacts_status gpufacts_check(const char* gpus, int expected_gpus, double load_seconds, int even_if_busy,
                               gpufacts_progress progress, void* context, gpufacts_result** result);
/* Runs `gpufacts bench`, or `bench --sustain` if sustain_seconds is above 0. */
gpufacts_status gpufacts_bench(const char* gpus, const char* tests, double sustain_seconds, int even_if_busy,
                               gpufacts_progress progress, void* context, gpufacts_result** result);

/* Finds free GPUs, like `gpufacts pick`. The result has a list "gpus", each with its "uuid". free_size is written as
 * for --free, or is NULL. With hold, only picks in its children get these GPUs until this process and its forks have
 * ended. If too few GPUs qualify, it returns GPUFACTS_NO_VALUE. */
gpufacts_status gpufacts_pick(int count, const char* free_size, double wait_seconds, int hold,
                              gpufacts_progress progress, void* context, gpufacts_result** result);

typedef struct gpufacts_tracker gpufacts_tracker;
typedef struct gpufacts_region gpufacts_region;
/* What cudaStream_t and CUstream point to. */
struct CUstream_st;

/* The CUDA device on which the calling thread has a context, or -1. It lets another thread open that device. */
int gpufacts_current_cuda_device(void);
/* "gpu" is an NVML index, a UUID, or "cuda:N" for CUDA's device N. NULL means the thread's current CUDA device or, if
 * it has none, the machine's only GPU. An interval of 0 means the default. Regions are timed by CUDA events, so each
 * covers the kernels that it launched and nothing has to wait. */
gpufacts_status gpufacts_tracker_open(const char* gpu, double interval_seconds, double timeout_seconds,
                                      gpufacts_tracker** tracker);
/* The same, with a choice of timing: "automatic" as above, "gpu" or "host". gpufacts::Timing describes them. */
gpufacts_status gpufacts_tracker_open_timed(const char* gpu, double interval_seconds, double timeout_seconds,
                                            const char* timing, gpufacts_tracker** tracker);
void gpufacts_tracker_close(gpufacts_tracker* tracker);
/* Describes the GPU: "index", "name", "uuid", "memory_reserved" and, once CUDA is initialised, "cuda_device". */
gpufacts_status gpufacts_tracker_gpu(gpufacts_tracker* tracker, gpufacts_result** result);
/* Also samples these fields from now on. It waits for their first sample. */
gpufacts_status gpufacts_tracker_add_fields(gpufacts_tracker* tracker, const char* fields);
/* Regions that name no stream also count the kernels on this one. It must last as long as they, or be removed.
 * Adding NULL, the default stream, says that the program uses no stream that the tracker does not know. */
gpufacts_status gpufacts_tracker_add_stream(gpufacts_tracker* tracker, struct CUstream_st* stream);
/* For a pool's streams that nobody is known to use. Until one shows work, only some regions spend time on it. */
gpufacts_status gpufacts_tracker_add_spare_stream(gpufacts_tracker* tracker, struct CUstream_st* stream);
/* Call it just before you destroy an added stream. The regions that are open still count the work that it has left. */
gpufacts_status gpufacts_tracker_remove_stream(gpufacts_tracker* tracker, struct CUstream_st* stream);
/* A region's thread uses the streams that were added to its tracker, and CUDA forbids that while another thread
 * captures a graph on them. Between these two calls, no tracker of the process does. Pauses may overlap. */
gpufacts_status gpufacts_pause_added_streams(void);
gpufacts_status gpufacts_resume_added_streams(void);
/* Returns the readings from the last call up to the newest sample. Each sampled field also appears under its own name,
 * as a mean if the field is averaged and otherwise as the newest reading. For each mean, the part "coverage" has the
 * percent of the time that was measured. */
gpufacts_status gpufacts_tracker_update(gpufacts_tracker* tracker, gpufacts_result** result);
gpufacts_status gpufacts_tracker_summary(gpufacts_tracker* tracker, const char* name, gpufacts_result** result);
/* Returns the list "regions": those that were measured since the last call, oldest first. It does not wait. */
gpufacts_status gpufacts_tracker_take(gpufacts_tracker* tracker, const char* name, gpufacts_result** result);
/* Forgets every region of that name that has begun. */
gpufacts_status gpufacts_tracker_reset(gpufacts_tracker* tracker, const char* name);
/* Pins the calling thread to those of its allowed CPUs that are near the GPU. If there are none, it changes nothing
 * and returns GPUFACTS_NO_VALUE. */
gpufacts_status gpufacts_tracker_pin_thread(gpufacts_tracker* tracker);

/* Begins a region. The precision names a peak, such as "fp32" or "tensor.bf16"; "bf16" and NULL also mean the latter.
 */
gpufacts_status gpufacts_region_begin(gpufacts_tracker* tracker, const char* name, double flops, const char* precision,
                                      gpufacts_region** region);
/* The same, with a count of items (tokens, images or the like) and the stream that its kernels run on. NULL means
 * CUDA's default stream and those that were added to the tracker. */
gpufacts_status gpufacts_region_begin_on(gpufacts_tracker* tracker, const char* name, double flops,
                                         const char* precision, double items, struct CUstream_st* stream,
                                         gpufacts_region** region);
/* Sets the region's work, if you know it only after doing it. */
gpufacts_status gpufacts_region_set_work(gpufacts_region* region, double flops, const char* precision, double items);
/* Ends the region and frees it. */
void gpufacts_region_end(gpufacts_region* region);
/* Ends and frees a region that could not finish its work. Its time and energy count, but its FLOPs and items do not. */
void gpufacts_region_fail(gpufacts_region* region);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
