// What each call gives for right and for wrong arguments.
#include <stdio.h>
#include <string.h>

#include "lapgate.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define EXPECT(actual, expected) expect(__LINE__, #actual, actual, expected)

enum { SECOND = 1000000 };

static lapgate_logger logger;
static uint8_t queue[65536 + 1];
static char stream[8192];
static int failures;

static void expect(int line, const char *what, long long actual, long long expected) {
  if (actual == expected) return;
  fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, what, actual, expected);
  failures++;
}

static int init_with(const char *name, const char *unit) {
  const lapgate_sensor sensors[] = {{"RPM", "rpm"}, {name, unit}};
  return lapgate_init(&logger, queue, 4096, sensors, COUNT(sensors));
}

// A fix of a standing car, this many seconds after noon and after the board's start.
static void fix(int second) {
  char line[96];
  int len = sprintf(line, "$GPRMC,1200%02d.00,A,4807.038,N,01131.000,E,0.0,84.4,010624,,,A", second);
  int sum = 0;
  for (int index = 1; index < len; index++) sum ^= line[index];
  len += sprintf(line + len, "*%02X\r\n", sum);
  EXPECT(lapgate_receive(&logger, (int64_t)second * SECOND, (const uint8_t *)line, len), 0);
}

static void read_stream(void) {
  int len = lapgate_read_stream(&logger, (uint8_t *)stream, sizeof stream - 1);
  stream[len > 0 ? len : 0] = 0;
}

static lapgate_news news_of(lapgate_news_kind kind) {
  lapgate_news news = {LAPGATE_NEWS_OTHER, 0, 0, LAPGATE_FAULT_NONE};
  while (lapgate_next_news(&logger, &news) > 0 && news.kind != kind) {}
  EXPECT(news.kind, kind);
  return news;
}

static void every_call_refuses(lapgate_logger *wrong, int error) {
  uint8_t byte = 0;
  float value = 0;
  lapgate_status status;
  lapgate_news news;
  lapgate_errand errand;
  EXPECT(lapgate_receive(wrong, 0, &byte, 1), error);
  EXPECT(lapgate_wants_input(wrong), error);
  EXPECT(lapgate_hold(wrong, 0, &value, 1), error);
  EXPECT(lapgate_sense(wrong, 0, 0, &value, 1), error);
  EXPECT(lapgate_set_line(wrong), error);
  EXPECT(lapgate_signal(wrong, 0, LAPGATE_SIGNAL_START), error);
  EXPECT(lapgate_penalty(wrong, 0, SECOND), error);
  EXPECT(lapgate_stop(wrong), error);
  EXPECT(lapgate_get_status(wrong, 0, &status), error);
  EXPECT(lapgate_next_news(wrong, &news), error);
  EXPECT(lapgate_next_errand(wrong, &errand), error);
  EXPECT(lapgate_errand_feed(wrong, &byte, 1), error);
  EXPECT(lapgate_errand_drain(wrong, &byte, 1), error);
  EXPECT(lapgate_errand_done(wrong), error);
  EXPECT(lapgate_read_stream(wrong, &byte, 1), error);
}

static void a_missing_unmade_or_copied_logger_is_refused(void) {
  static lapgate_logger copy;
  every_call_refuses(NULL, LAPGATE_BAD_POINTER);
  every_call_refuses(&copy, LAPGATE_NOT_READY);
  EXPECT(init_with("GEAR", ""), 0);
  copy = logger;
  every_call_refuses(&copy, LAPGATE_NOT_READY);
}

static void wrong_pointers_and_counts_are_refused(void) {
  const float values[3] = {0};
  EXPECT(lapgate_init(NULL, queue, 4096, NULL, 0), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_init(&logger, NULL, 4096, NULL, 0), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_init(&logger, queue, 4096, NULL, 1), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_init(&logger, queue, 5000, NULL, 0), LAPGATE_BAD_SIZE);
  EXPECT(lapgate_init(&logger, queue, 4096, NULL, LAPGATE_MOST_SENSORS + 1), LAPGATE_BAD_SIZE);
  EXPECT(init_with("GEAR", ""), 0);
  EXPECT(lapgate_receive(&logger, 0, NULL, 0), 0);
  EXPECT(lapgate_receive(&logger, 0, NULL, 1), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_receive(&logger, 0, queue, (size_t)-1), LAPGATE_BAD_SIZE);
  EXPECT(lapgate_sense(&logger, 0, 0, values, 3), LAPGATE_BAD_SIZE);
  EXPECT(lapgate_hold(&logger, 2, values, 1), LAPGATE_BAD_SIZE);
  EXPECT(lapgate_hold(&logger, SIZE_MAX, values, 2), LAPGATE_BAD_SIZE);
  EXPECT(lapgate_hold(&logger, 0, NULL, 1), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_get_status(&logger, 0, NULL), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_next_news(&logger, NULL), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_next_errand(&logger, NULL), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_read_stream(&logger, NULL, 1), LAPGATE_BAD_POINTER);
  EXPECT(lapgate_read_stream(&logger, (uint8_t *)stream, 0), LAPGATE_BAD_SIZE);
  EXPECT(lapgate_signal(&logger, 0, LAPGATE_SIGNAL_VOID + 1), LAPGATE_BAD_VALUE);
  EXPECT(lapgate_penalty(&logger, 0, -1), LAPGATE_BAD_VALUE);
}

static void a_name_that_would_spoil_the_csv_is_refused(void) {
  const char *texts[] = {"A,B", "A\"B", "A\nB", "A\rB", "\xB0", "A_NAME_OF_25_BYTES_IN_ALL"};
  for (size_t index = 0; index < COUNT(texts); index++) {
    EXPECT(init_with(texts[index], ""), LAPGATE_BAD_NAME);
    EXPECT(init_with("OIL", texts[index]), LAPGATE_BAD_NAME);
  }
  const char *names[] = {"", "rpm", "TIME", "Speed", "HDOP", "ACCURACY"};
  for (size_t index = 0; index < COUNT(names); index++) EXPECT(init_with(names[index], ""), LAPGATE_BAD_NAME);
  EXPECT(init_with(NULL, ""), LAPGATE_BAD_POINTER);
  EXPECT(init_with("OIL", NULL), LAPGATE_BAD_POINTER);
}

static void sensors_become_columns(void) {
  const float oil = 96.5f;
  const float rpm = 9123.25f;
  EXPECT(init_with("OIL", "°C"), 0);
  fix(0);
  fix(1);
  EXPECT(lapgate_hold(&logger, 1, &oil, 1), 0);
  EXPECT(lapgate_sense(&logger, SECOND + 5000, 0, &rpm, 1), 0);
  read_stream();
  EXPECT(strstr(stream, ",RPM,OIL\n") != NULL, true);
  EXPECT(strstr(stream, ",rpm,°C\n") != NULL, true);
  EXPECT(strstr(stream, ",9123.25") && strstr(stream, ",96.5"), true);
}

static void the_longest_header_fits_every_queue_at_any_address(void) {
  static char names[LAPGATE_MOST_SENSORS][LAPGATE_LONGEST_NAME + 1];
  lapgate_sensor sensors[LAPGATE_MOST_SENSORS];
  for (int index = 0; index < LAPGATE_MOST_SENSORS; index++) {
    sprintf(names[index], "S%0*d", LAPGATE_LONGEST_NAME - 1, index);
    sensors[index] = (lapgate_sensor){names[index], "twelve bytes"};
  }
  for (size_t size = 4096; size <= 65536; size *= 2) {
    EXPECT(lapgate_init(&logger, queue + 1, size, sensors, COUNT(sensors)), 0);
    fix(0);
    fix(1);
    read_stream();
    EXPECT(strstr(stream, names[LAPGATE_MOST_SENSORS - 1]) && strstr(stream, ",48.1173"), true);
  }
}

static void signals_time_laps(void) {
  lapgate_status status;
  EXPECT(lapgate_init(&logger, queue, 65536, NULL, 0), 0);
  for (int second = 0; second <= 45; second++) {
    int64_t soon = (int64_t)second * SECOND + 1000;
    fix(second);
    if (second % 20 == 2) EXPECT(lapgate_signal(&logger, soon, LAPGATE_SIGNAL_START), 0);
    if (second == 5) EXPECT(lapgate_penalty(&logger, soon, 2 * SECOND), 0);
    if (second == 23) EXPECT(news_of(LAPGATE_NEWS_LAP).time, 22 * SECOND);
    if (second == 30) EXPECT(lapgate_signal(&logger, soon, LAPGATE_SIGNAL_INVALIDATE), 0);
    if (second == 43) EXPECT(news_of(LAPGATE_NEWS_LAP).fault, LAPGATE_FAULT_SIGNALLED);
  }
  EXPECT(lapgate_get_status(&logger, 45 * SECOND, &status), 0);
  EXPECT(status.has_fix && status.has_best && !status.has_track, true);
  EXPECT(status.lap_number, 3);
  EXPECT(status.lap_time, 3 * SECOND - 1000);
  EXPECT(status.last_number, 2);
  EXPECT(status.last_time, 20 * SECOND);
  EXPECT(status.last_fault, LAPGATE_FAULT_SIGNALLED);
  EXPECT(status.best_time, 22 * SECOND);

  EXPECT(lapgate_set_line(&logger), 0);
  news_of(LAPGATE_NEWS_NO_DIRECTION);
  EXPECT(lapgate_stop(&logger), 0);
  news_of(LAPGATE_NEWS_STOPPED);
}

static void times_print(void) {
  char text[LAPGATE_TIME_BYTES];
  EXPECT(lapgate_format_time(62345000, false, text, sizeof text), 8);
  EXPECT(strcmp(text, "1:02.345"), 0);
  EXPECT(lapgate_format_time(62345000, true, text, 10), 9);
  EXPECT(strcmp(text, "+1:02.345"), 0);
  EXPECT(lapgate_format_time(62345000, true, text, 9), LAPGATE_BAD_SIZE);
  EXPECT(lapgate_format_time(INT64_MIN, true, text, sizeof text) > 0, true);
}

static void the_set_up_is_whole_frames(void) {
  enum { LENGTH_AT = 4, FRAME_BYTES = 8 };
  uint8_t bytes[LAPGATE_UBX_SETUP_BYTES];
  int len = lapgate_ubx_setup(25, 115200, bytes, sizeof bytes);
  int at = 0;
  while (at < len && bytes[at] == 0xB5) at += FRAME_BYTES + bytes[at + LENGTH_AT];
  EXPECT(at, len);
  EXPECT(lapgate_ubx_setup(25, 115200, bytes, len - 1), LAPGATE_BAD_SIZE);
  EXPECT(lapgate_ubx_setup(25, 9600, bytes, sizeof bytes), LAPGATE_BAD_VALUE);
}

int main(void) {
  a_missing_unmade_or_copied_logger_is_refused();
  wrong_pointers_and_counts_are_refused();
  a_name_that_would_spoil_the_csv_is_refused();
  sensors_become_columns();
  the_longest_header_fits_every_queue_at_any_address();
  signals_time_laps();
  times_print();
  the_set_up_is_whole_frames();
  return failures > 0;
}
