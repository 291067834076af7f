/* Lists each GPU's name and memory. With an argument, from that file; with "demo", from the built-in recording. */
#include <gpufacts/gpufacts.h>
#include <stdio.h>
#include <string.h>

int main(int count, char** words) {
  gpufacts_result* machine = NULL;
  const gpufacts_status status = count < 2 ? gpufacts_snapshot("name,memory.total", NULL, 0, &machine)
                                           : gpufacts_load(strcmp(words[1], "demo") == 0 ? NULL : words[1], &machine);
  if (status != GPUFACTS_OK) {
    fprintf(stderr, "%s\n", gpufacts_error_message());
    return (int)status;
  }
  const gpufacts_record* item = NULL;
  const char* text = NULL;
  for (size_t i = 0; gpufacts_item(gpufacts_root(machine), "problems", i, &item) == GPUFACTS_OK; ++i) {
    if (gpufacts_text(item, "message", &text) == GPUFACTS_OK) fprintf(stderr, "%s\n", text);
  }
  for (size_t i = 0; gpufacts_item(gpufacts_root(machine), "gpus", i, &item) == GPUFACTS_OK; ++i) {
    double bytes = 0;
    printf("%s: ", gpufacts_text(item, "name", &text) == GPUFACTS_OK ? text : gpufacts_error_message());
    if (gpufacts_number(item, "memory.total", &bytes) == GPUFACTS_OK) {
      printf("%.1f GiB\n", bytes / (1 << 30));
    } else {
      printf("%s\n", gpufacts_error_message());
    }
  }
  gpufacts_free(machine);
  return 0;
}
