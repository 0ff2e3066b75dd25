/* lapgate: a GPS lap logger in memory that you provide. docs/c.md is the guide.
 *
 * Each function gives a negative lapgate_error, having changed nothing, or else 0 or more. None waits or allocates.
 * Make one logger's calls one at a time; only lapgate_read_stream may run beside the others.
 * Times are microseconds. `now` is your board's own clock, which may begin anywhere but must not wrap. */

#ifndef LAPGATE_H
#define LAPGATE_H

/* Made by cbindgen. After a change in src/, run `LAPGATE_WRITE_HEADER=1 cargo test`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if UINTPTR_MAX > 0xFFFFFFFFu
#define LAPGATE_64_BIT
#endif

// The size of an 8.3 name with its terminator.
#define LAPGATE_FILE_NAME_BYTES 13

// A buffer of this size holds all of `lapgate_ubx_setup`.
#define LAPGATE_UBX_SETUP_BYTES 192

// A day. A longer penalty is a mistake.
#define LAPGATE_LONGEST_PENALTY 86400000000

#if !defined(LAPGATE_64_BIT)
// The size of a `lapgate_logger`.
#define LAPGATE_LOGGER_BYTES 9216
#endif

#if defined(LAPGATE_64_BIT)
// The size of a `lapgate_logger`.
#define LAPGATE_LOGGER_BYTES 10240
#endif

// The alignment of a `lapgate_logger`.
#define LAPGATE_LOGGER_ALIGN 8

// Its size in `uint64_t`.
#define LAPGATE_LOGGER_WORDS (LAPGATE_LOGGER_BYTES / 8)

// The most sensors of one logger.
#define LAPGATE_MOST_SENSORS 32

// The most bytes of a sensor's name, so that any header fits the smallest queue.
#define LAPGATE_LONGEST_NAME 24

// The most bytes of a sensor's unit.
#define LAPGATE_LONGEST_UNIT 12

// The size of a track's name with its terminator.
#define LAPGATE_TRACK_NAME_BYTES 49

// A buffer of this size holds any time.
#define LAPGATE_TIME_BYTES 24

// What a logger wants of its card.
enum lapgate_errand_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Give the file's bytes to `lapgate_errand_feed`. A missing file has none.
  LAPGATE_ERRAND_READ,
  // Add the bytes of `lapgate_errand_drain` to the file's end, and make it if it is missing.
  LAPGATE_ERRAND_APPEND,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum lapgate_errand_kind lapgate_errand_kind;
#else
typedef int32_t lapgate_errand_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Later versions may add kinds.
enum lapgate_news_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Laps are now timed on a track, which the status names.
  LAPGATE_NEWS_TRACK,
  // The best lap on that track, of `time`, has come from the card.
  LAPGATE_NEWS_BEST,
  // Sector `number`, from 1, has ended with the lap's clock at `time`.
  LAPGATE_NEWS_SPLIT,
  // The gap to the best lap is `time`. This comes once a second.
  LAPGATE_NEWS_GAP,
  // Lap `number` is finished in `time`, with `fault`.
  LAPGATE_NEWS_LAP,
  // The queue had no room for `number` rows of the lap that has ended.
  LAPGATE_NEWS_DROPPED_ROWS,
  // The recording has ended, and its last record is in the queue.
  LAPGATE_NEWS_STOPPED,
  // A command failed its checksum.
  LAPGATE_NEWS_DAMAGED_COMMAND,
  // A track has over 8 gates or no finish.
  LAPGATE_NEWS_UNUSABLE_TRACK,
  // The button was pressed before the car had moved.
  LAPGATE_NEWS_NO_DIRECTION,
  // A value was too long for its row, or the queue was not read for laps on end.
  LAPGATE_NEWS_NOT_STORED,
  // Something that has no kind of its own.
  LAPGATE_NEWS_OTHER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum lapgate_news_kind lapgate_news_kind;
#else
typedef int32_t lapgate_news_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a lap does not count.
enum lapgate_fault
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It counts.
  LAPGATE_FAULT_NONE,
  // A gate was not passed.
  LAPGATE_FAULT_MISSED_GATE,
  // A gate was passed twice.
  LAPGATE_FAULT_REPEATED_GATE,
  // The only gate was crossed backwards twice.
  LAPGATE_FAULT_WRONG_WAY,
  // The good fixes stopped where the car may have passed a line.
  LAPGATE_FAULT_HOLE,
  // The position moved further than a car can.
  LAPGATE_FAULT_JUMP,
  // It was quicker than the track's least.
  LAPGATE_FAULT_TOO_QUICK,
  // It was more than a tenth shorter than the track.
  LAPGATE_FAULT_SHORT_CUT,
  // A signal said so.
  LAPGATE_FAULT_SIGNALLED,
  // It ended in the pit lane.
  LAPGATE_FAULT_INTO_PITS,
  // It began in the pit lane.
  LAPGATE_FAULT_OUT_OF_PITS,
  // The pit lane passed beside the start gate, so that two laps are one.
  LAPGATE_FAULT_THROUGH_PITS,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum lapgate_fault lapgate_fault;
#else
typedef int32_t lapgate_fault;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a call did nothing.
enum lapgate_error
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A pointer is null or misaligned.
  LAPGATE_BAD_POINTER = -1,
  // `lapgate_init` has not succeeded on this memory, or the logger has been moved since.
  LAPGATE_NOT_READY = -2,
  // There are too many sensors or values, or a buffer or the queue has the wrong size.
  LAPGATE_BAD_SIZE = -3,
  // A sensor's name or unit cannot head a column.
  LAPGATE_BAD_NAME = -4,
  // There is no such signal, penalty, rate or baud rate.
  LAPGATE_BAD_VALUE = -5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum lapgate_error lapgate_error;
#else
typedef int32_t lapgate_error;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Word from outside the path, such as an infrared beacon's.
enum lapgate_signal_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The start line. On a circuit it also ends the running lap.
  LAPGATE_SIGNAL_START,
  // The next sector line that has no gate.
  LAPGATE_SIGNAL_SPLIT,
  // That sector line went by unseen.
  LAPGATE_SIGNAL_MISSED_SPLIT,
  // The finish line.
  LAPGATE_SIGNAL_FINISH,
  // The running lap is given up.
  LAPGATE_SIGNAL_RESTART,
  // The lap's clock stops.
  LAPGATE_SIGNAL_PAUSE,
  // The lap's clock runs again.
  LAPGATE_SIGNAL_RESUME,
  // The running lap and sector do not count.
  LAPGATE_SIGNAL_INVALIDATE,
  // The running lap does not count, nor do its sectors so far.
  LAPGATE_SIGNAL_VOID,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum lapgate_signal_kind lapgate_signal_kind;
#else
typedef int32_t lapgate_signal_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A logger's memory. It must not be copied or moved once it is in use.
typedef struct {
  uint64_t opaque[LAPGATE_LOGGER_WORDS];
} lapgate_logger;

// One file to read or add to.
typedef struct {
  lapgate_errand_kind kind;
  char file[LAPGATE_FILE_NAME_BYTES];
} lapgate_errand;

// A column of your own. Both texts are UTF-8, without a comma, a double quote or a control character.
typedef struct {
  // Not empty, and no other column's in any letter case.
  const char *name;
  // May be empty.
  const char *unit;
} lapgate_sensor;

// The fields that a kind does not name are 0.
typedef struct {
  lapgate_news_kind kind;
  uint32_t number;
  int64_t time;
  lapgate_fault fault;
} lapgate_news;

// What a display shows. What is not known is 0.
typedef struct {
  // The running lap's clock.
  int64_t lap_time;
  // The lap that was finished last on this track.
  int64_t last_time;
  // The best lap on this track, also from before the power was off.
  int64_t best_time;
  // Against the best lap, and positive when behind.
  int64_t gap;
  // The lap time if the rest goes as the best lap did.
  int64_t predicted_time;
  // From 1, or 0 outside a lap.
  uint32_t lap_number;
  // From 1, or 0 until a lap is finished.
  uint32_t last_number;
  lapgate_fault last_fault;
  uint8_t satellites;
  bool has_fix;
  bool has_track;
  bool has_best;
  // Whether `gap` and `predicted_time` are known.
  bool has_gap;
  char track[LAPGATE_TRACK_NAME_BYTES];
} lapgate_status;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Begins the next errand and gives 1, or gives 0 if none is due. One that was not ended with `lapgate_errand_done`,
// as after a card's error, comes again. Other calls may come between an errand's.
int lapgate_next_errand(lapgate_logger *logger, lapgate_errand *errand);

// Takes the next bytes of the file that is being read.
int lapgate_errand_feed(lapgate_logger *logger, const uint8_t *bytes, size_t count);

// Fills `buffer` with the next bytes to append, and gives their number, which is 0 at the end.
int lapgate_errand_drain(lapgate_logger *logger, uint8_t *buffer, size_t size);

// Ends the errand.
int lapgate_errand_done(lapgate_logger *logger);

// Takes the receiver's NMEA or UBX, and any commands among them, in pieces of any size.
int lapgate_receive(lapgate_logger *logger, int64_t now, const uint8_t *bytes, size_t count);

// Gives 1, or 0 while a replayed log should wait for the stream or an errand. A real receiver never has to wait.
int lapgate_wants_input(lapgate_logger *logger);

// The button: puts the start line just ahead of the car.
int lapgate_set_line(lapgate_logger *logger);

// Takes a `lapgate_signal_kind`. Before the first fix there is no clock for it, and it is left out.
int lapgate_signal(lapgate_logger *logger, int64_t now, int32_t kind);

// Adds from 0 to `LAPGATE_LONGEST_PENALTY` to the running lap.
int lapgate_penalty(lapgate_logger *logger, int64_t now, int64_t penalty);

// Ends the recording with a last record, as before the power goes. The next fix begins another.
int lapgate_stop(lapgate_logger *logger);

// Writes the messages that set a u-blox M8, M9 or M10 to this rate and baud rate, and gives their length.
// Send them at its present baud rate, and then change yours.
int lapgate_ubx_setup(uint32_t hertz, uint32_t baud, uint8_t *buffer, size_t size);

// Makes a logger without a track. No other call may run meanwhile.
//
// The lap stream waits in `queue`, whose size is 4096, 8192, 16384, 32768 or 65536. The queue and the sensors' texts
// must last as long as the logger. Without sensors, give NULL and 0.
int lapgate_init(lapgate_logger *logger,
                 uint8_t *queue,
                 size_t queue_size,
                 const lapgate_sensor *sensors,
                 size_t sensor_count);

// Fills `news` with the oldest that has not been asked for and gives 1, or gives 0. Only the latest few are kept.
int lapgate_next_news(lapgate_logger *logger, lapgate_news *news);

// Takes the values of `count` slow sensors, from index `first` on. They show in the rows that others make.
int lapgate_hold(lapgate_logger *logger, size_t first, const float *values, size_t count);

// The same for the quickest sensors, whose values make a row. `now` is when they were measured.
int lapgate_sense(lapgate_logger *logger, int64_t now, size_t first, const float *values, size_t count);

// Fills `status`.
int lapgate_get_status(lapgate_logger *logger, int64_t now, lapgate_status *status);

// Moves the lap stream's next bytes into `buffer`, and gives their number, which is 0 when none is waiting.
// One context may call this, with no lock, while another makes the other calls.
int lapgate_read_stream(lapgate_logger *logger, uint8_t *buffer, size_t size);

// Writes a time as "1:02.345", with a "+" too if `has_sign`, and gives its length without the terminator.
int lapgate_format_time(int64_t time, bool has_sign, char *buffer, size_t size);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LAPGATE_H */
