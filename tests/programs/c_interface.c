/* Uses the C interface rightly and wrongly, on the scenario "busy". It names each expectation that fails. */
#include <gpufacts/gpufacts.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

static void expect(int holds, int line, const char* what) {
  if (holds) return;
  fprintf(stderr, "line %d: %s; the last message: %s\n", line, what, gpufacts_error_message());
  ++failures;
}

#define EXPECT(condition) expect(condition, __LINE__, #condition)
#define WORKS(call) EXPECT((call) == GPUFACTS_OK)
#define FAILS(call, status, words) EXPECT((call) == (status) && strstr(gpufacts_error_message(), words) != NULL)

static void read_a_snapshot(void) {
  gpufacts_result* result = NULL;
  const gpufacts_record *gpu = NULL, *system = NULL;
  const char* text = "";
  double number = 0;
  size_t count = 0;
  int flag = 0;
  WORKS(gpufacts_snapshot(NULL, "0", 0, &result));
  WORKS(gpufacts_part(gpufacts_root(result), "system", &system));
  EXPECT(gpufacts_text(system, "driver_version", &text) == GPUFACTS_OK && strcmp(text, "580.178.04") == 0);
  WORKS(gpufacts_item(gpufacts_root(result), "gpus", 0, &gpu));
  EXPECT(gpufacts_number(gpu, "memory.total", &number) == GPUFACTS_OK && number == 85520809984.0);
  EXPECT(gpufacts_number(gpu, "power.draw", &number) == GPUFACTS_OK && number == 642.5);
  EXPECT(gpufacts_flag(gpu, "clocks_event_reasons.sw_power_cap", &flag) == GPUFACTS_OK && flag == 1);
  EXPECT(gpufacts_count(gpu, "processes", &count) == GPUFACTS_OK && count == 3);
  EXPECT(strstr(gpufacts_json(result), "gpufacts.snapshot") != NULL);

  FAILS(gpufacts_number(gpu, "fan.speed", &number), GPUFACTS_NO_VALUE, "not supported");
  EXPECT(number == 642.5);
  FAILS(gpufacts_number(gpu, "memory.totl", &number), GPUFACTS_BAD_INPUT, "memory.total");
  FAILS(gpufacts_number(gpu, "name", &number), GPUFACTS_BAD_INPUT, "not a number");
  FAILS(gpufacts_item(gpu, "processes", 3, &system), GPUFACTS_BAD_INPUT, "3 items");
  FAILS(gpufacts_text(NULL, "name", &text), GPUFACTS_BAD_INPUT, "NULL");
  FAILS(gpufacts_text(gpu, NULL, &text), GPUFACTS_BAD_INPUT, "NULL");
  FAILS(gpufacts_text(gpu, "name", NULL), GPUFACTS_BAD_INPUT, "NULL");
  gpufacts_free(result);

  FAILS(gpufacts_snapshot(NULL, "7", 0, &result), GPUFACTS_NO_SUCH_GPU, "7");
  EXPECT(result == NULL && gpufacts_root(result) == NULL && gpufacts_json(result) == NULL);
  FAILS(gpufacts_snapshot("nme", NULL, 0, &result), GPUFACTS_BAD_INPUT, "name");
  FAILS(gpufacts_snapshot(NULL, NULL, NAN, &result), GPUFACTS_BAD_INPUT, "timeout");
  FAILS(gpufacts_load("absent.json", &result), GPUFACTS_BAD_INPUT, "absent.json");
  FAILS(gpufacts_load(NULL, NULL), GPUFACTS_BAD_INPUT, "NULL");
  gpufacts_free(NULL);
}

static void track(void) {
  gpufacts_tracker* tracker = NULL;
  gpufacts_region* region = NULL;
  gpufacts_result* result = NULL;
  double count = 0;
  FAILS(gpufacts_tracker_open("cuda:x", 0, 0, &tracker), GPUFACTS_BAD_INPUT, "cuda:x");
  FAILS(gpufacts_tracker_open("0", -1, 0, &tracker), GPUFACTS_BAD_INPUT, "interval");
  FAILS(gpufacts_tracker_update(NULL, &result), GPUFACTS_BAD_INPUT, "NULL");
  WORKS(gpufacts_tracker_open(NULL, 0, 0, &tracker));
  FAILS(gpufacts_region_begin(tracker, "step", 1, "bf17", &region), GPUFACTS_BAD_INPUT, "tensor.bf16");
  WORKS(gpufacts_region_begin(tracker, "step", 0, NULL, &region));
  gpufacts_region_end(region);
  WORKS(gpufacts_tracker_summary(tracker, "step", &result));
  EXPECT(gpufacts_number(gpufacts_root(result), "count", &count) == GPUFACTS_OK && count == 1);
  gpufacts_free(result);

  EXPECT(gpufacts_current_cuda_device() == -1);
  FAILS(gpufacts_tracker_add_fields(tracker, "pstat"), GPUFACTS_BAD_INPUT, "pstate");
  WORKS(gpufacts_tracker_add_fields(tracker, "pstate, temperature.memory"));
  WORKS(gpufacts_tracker_update(tracker, &result));
  EXPECT(gpufacts_number(gpufacts_root(result), "temperature.memory", &count) == GPUFACTS_OK && count == 39);
  gpufacts_free(result);

  WORKS(gpufacts_region_begin(tracker, "outlives its tracker", 0, NULL, &region));
  gpufacts_tracker_close(tracker);
  gpufacts_region_end(region);
  gpufacts_region_end(NULL);
  gpufacts_tracker_close(NULL);
}

static void take_regions(void) {
  gpufacts_tracker* tracker = NULL;
  gpufacts_region* region = NULL;
  gpufacts_result* result = NULL;
  const gpufacts_record* one = NULL;
  double number = 0;
  FAILS(gpufacts_tracker_open_timed("0", 0, 0, "cuda", &tracker), GPUFACTS_BAD_INPUT, "\"gpu\"");
  WORKS(gpufacts_tracker_open_timed("0", 0, 0, "gpu", &tracker));
  FAILS(gpufacts_region_begin_on(tracker, "step", 0, NULL, -1, NULL, &region), GPUFACTS_BAD_INPUT, "items");
  WORKS(gpufacts_region_begin(tracker, "step", 0, NULL, &region));
  WORKS(gpufacts_tracker_reset(tracker, "step"));
  gpufacts_region_end(region);
  WORKS(gpufacts_region_begin_on(tracker, "step", 1e9, "bf16", 0, NULL, &region));
  WORKS(gpufacts_region_set_work(region, 1e9, "fp8", 64));
  gpufacts_region_end(region);
  WORKS(gpufacts_region_begin_on(tracker, "step", 1e9, "bf16", 64, NULL, &region));
  gpufacts_region_fail(region);
  WORKS(gpufacts_tracker_summary(tracker, "step", &result));
  gpufacts_free(result);

  WORKS(gpufacts_tracker_take(tracker, "step", &result));
  WORKS(gpufacts_item(gpufacts_root(result), "regions", 0, &one));
  EXPECT(gpufacts_number(one, "items_per_second", &number) == GPUFACTS_OK && number > 0);
  WORKS(gpufacts_item(gpufacts_root(result), "regions", 1, &one));
  FAILS(gpufacts_number(one, "mfu", &number), GPUFACTS_NO_VALUE, "exception");
  EXPECT(gpufacts_item(gpufacts_root(result), "regions", 2, &one) != GPUFACTS_OK);
  gpufacts_free(result);
  gpufacts_tracker_close(tracker);
}

static int stop_at_once(const char* activity, double done, void* calls) {
  EXPECT(activity != NULL && done >= 0 && done <= 1);
  ++*(int*)calls;
  return 0;
}

static void check_and_bench(void) {
  gpufacts_result* result = NULL;
  const char* verdict = "";
  int calls = 0;
  WORKS(gpufacts_check(NULL, 2, 0, 0, NULL, NULL, &result));
  EXPECT(gpufacts_text(gpufacts_root(result), "result", &verdict) == GPUFACTS_OK && strcmp(verdict, "fail") == 0);
  gpufacts_free(result);
  FAILS(gpufacts_check(NULL, 0, NAN, 0, NULL, NULL, &result), GPUFACTS_BAD_INPUT, "seconds");
  FAILS(gpufacts_bench(NULL, "fp33", 0, 1, NULL, NULL, &result), GPUFACTS_BAD_INPUT, "fp33");
  WORKS(gpufacts_bench(NULL, "fp32", 3600, 1, stop_at_once, &calls, &result));
  EXPECT(calls > 0);
  gpufacts_free(result);
}

int main(void) {
  read_a_snapshot();
  track();
  take_regions();
  check_and_bench();
  puts(gpufacts_version());
  return failures;
}
