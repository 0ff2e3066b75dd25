// Arm's MPS2 with the AN386 image, as QEMU has it.
#include "board.h"

#include <stdio.h>
#include <stdlib.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR_INTERRUPT REGISTER(0x4000400C)
#define UART_BAUD_DIVIDER REGISTER(0x40004010)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define NVIC_ENABLE REGISTER(0xE000E100)
#define NVIC_PEND REGISTER(0xE000E200)
#define NVIC_PRIORITIES REGISTER(0xE000E400)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)

enum { CLOCK_HERTZ = 25000000, BAUD = 115200, TICK_HERTZ = 1000, END_OF_RAM = 0x20400000 };
enum { UART_TX = 1, UART_RX = 2, UART_RX_INTERRUPT = 8 };
enum { UART_IN_NVIC = 1, LOWEST_PRIORITY = 0xFF, SYSTICK_INTERRUPTS_ON_CORE_CLOCK = 7, FPU_ACCESS = 0xF << 20 };

static volatile int64_t ticks;

void board_start(void) {
  SYSTICK_RELOAD = CLOCK_HERTZ / TICK_HERTZ - 1;
  SYSTICK_CONTROL = SYSTICK_INTERRUPTS_ON_CORE_CLOCK;
  UART_BAUD_DIVIDER = CLOCK_HERTZ / BAUD;
  UART_CONTROL = UART_TX | UART_RX | UART_RX_INTERRUPT;
  // The clock must go on while a fix is timed.
  NVIC_PRIORITIES = LOWEST_PRIORITY;
  NVIC_ENABLE = UART_IN_NVIC;
}

int64_t board_micros(void) {
  int64_t seen;
  // A tick may come between the two halves.
  do {
    seen = ticks;
  } while (seen != ticks);
  return seen * (1000000 / TICK_HERTZ);
}

bool board_receive(uint8_t *byte) {
  if (!(UART_STATE & UART_RX)) return false;
  *byte = UART_DATA;
  return true;
}

void board_send(const uint8_t *bytes, int count) {
  for (int index = 0; index < count; index++) {
    while (UART_STATE & UART_TX) {}
    UART_DATA = bytes[index];
  }
}

void board_sleep(void) {
  NVIC_PEND = UART_IN_NVIC;
  __asm__ volatile("wfi");
}

static void on_tick(void) { ticks++; }

static void on_uart_interrupt(void) {
  UART_CLEAR_INTERRUPT = UART_RX;
  on_uart();
}

static void on_fault(void) {
  puts("faulted");
  exit(EXIT_FAILURE);
}

// newlib's start-up code, which calls main().
void _start(void);

static void on_reset(void) {
  COPROCESSOR_ACCESS |= FPU_ACCESS;
  __asm__ volatile("dsb; isb");
  _start();
}

enum { STACK, RESET, HARD_FAULT = 3, SYSTICK = 15, UART };

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {
    [STACK] = (void (*)(void))END_OF_RAM,
    [RESET] = on_reset,
    [HARD_FAULT] = on_fault,
    [SYSTICK] = on_tick,
    [UART] = on_uart_interrupt,
};
