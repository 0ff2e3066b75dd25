// A logger in C++, whose receiver is standard input and whose card is the working folder.
// A second thread takes its lap stream to standard output.
#include <atomic>
#include <cstdio>
#include <thread>

#include "lapgate.h"

static_assert(sizeof(lapgate_logger) == LAPGATE_LOGGER_BYTES, "the size");
static_assert(alignof(lapgate_logger) == LAPGATE_LOGGER_ALIGN, "the alignment");

static lapgate_logger logger;
static uint8_t queue[8192];
static std::atomic<bool> has_stopped;

static void write_stream() {
  for (bool is_last_round = false; !is_last_round; std::this_thread::yield()) {
    is_last_round = has_stopped;
    uint8_t bytes[61];
    int count;
    while ((count = lapgate_read_stream(&logger, bytes, sizeof bytes)) > 0) fwrite(bytes, 1, count, stdout);
  }
}

static void run_errands() {
  lapgate_errand errand;
  while (lapgate_next_errand(&logger, &errand) > 0) {
    bool reads = errand.kind == LAPGATE_ERRAND_READ;
    FILE *file = fopen(errand.file, reads ? "rb" : "ab");
    uint8_t bytes[64];
    int count;
    if (reads) {
      while (file && (count = fread(bytes, 1, sizeof bytes, file)) > 0) lapgate_errand_feed(&logger, bytes, count);
    } else {
      while ((count = lapgate_errand_drain(&logger, bytes, sizeof bytes)) > 0) fwrite(bytes, 1, count, file);
    }
    if (file) fclose(file);
    lapgate_errand_done(&logger);
  }
}

static void tell_news() {
  lapgate_news news;
  while (lapgate_next_news(&logger, &news) > 0) {
    lapgate_status status;
    lapgate_get_status(&logger, 0, &status);
    long long time = news.time;
    if (news.kind == LAPGATE_NEWS_TRACK) fprintf(stderr, "track %s\n", status.track);
    if (news.kind == LAPGATE_NEWS_BEST) fprintf(stderr, "best %lld\n", time);
    if (news.kind == LAPGATE_NEWS_LAP) fprintf(stderr, "lap %u %lld\n", news.number, time);
    if (news.kind == LAPGATE_NEWS_GAP && status.has_gap) fprintf(stderr, "gap in lap %u\n", status.lap_number);
  }
}

int main() {
  if (lapgate_init(&logger, queue, sizeof queue, nullptr, 0) < 0) return 1;
  std::thread writer(write_stream);
  for (int next; (next = getchar()) != EOF;) {
    uint8_t byte = next;
    lapgate_receive(&logger, 0, &byte, 1);
    run_errands();
    tell_news();
    while (!lapgate_wants_input(&logger)) std::this_thread::yield();
  }
  lapgate_stop(&logger);
  has_stopped = true;
  writer.join();
}
