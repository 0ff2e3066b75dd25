// The drivers that a logger needs.
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

void board_start(void);
int64_t board_micros(void);
// Gives false if the UART has no byte.
bool board_receive(uint8_t *byte);
void board_send(const uint8_t *bytes, int count);
// Lets on_uart() take a byte that it had left, and sleeps until the next interrupt.
void board_sleep(void);

// The UART's interrupt, which the program defines.
void on_uart(void);

#endif
