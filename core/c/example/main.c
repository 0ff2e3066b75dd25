// A GPS lap logger. The UART's interrupt feeds it, and the main loop sends its lap stream on.
#include <stdio.h>

#include "board.h"
#include "lapgate.h"

static lapgate_logger logger;
static uint8_t queue[4096];
static volatile bool has_stopped;

static void tell(const lapgate_news *news) {
  char time[LAPGATE_TIME_BYTES];
  lapgate_format_time(news->time, false, time, sizeof time);
  if (news->kind == LAPGATE_NEWS_LAP) printf("lap %lu: %s%s\n", news->number, time, news->fault ? ", invalid" : "");
  if (news->kind == LAPGATE_NEWS_STOPPED) has_stopped = true;
}

void on_uart(void) {
  uint8_t byte;
  lapgate_news news;
  while (lapgate_wants_input(&logger) > 0 && board_receive(&byte)) {
    lapgate_receive(&logger, board_micros(), &byte, 1);
    while (lapgate_next_news(&logger, &news) > 0) tell(&news);
  }
}

int main(void) {
  if (lapgate_init(&logger, queue, sizeof queue, NULL, 0) < 0) return 1;
  board_start();
  for (;;) {
    bool is_last_round = has_stopped;
    uint8_t bytes[64];
    int count;
    while ((count = lapgate_read_stream(&logger, bytes, sizeof bytes)) > 0) board_send(bytes, count);
    if (is_last_round) break;
    board_sleep();
  }
  puts("stopped");
}
