//! An MPU-6050 on I2C. It samples by its own clock into its FIFO, which holds 0.4 s, so a late read loses nothing.

use embassy_rp::i2c::{self, Async, I2c};
use embassy_rp::peripherals::I2C0;
use embassy_time::{Duration, Instant, Timer};
use lapgate_core::Channel;

/// Along and around the axes that are printed on the module.
pub const CHANNELS: [Channel<'static>; 6] = [
    Channel::new("ACCEL_X", "g"),
    Channel::new("ACCEL_Y", "g"),
    Channel::new("ACCEL_Z", "g"),
    Channel::new("GYRO_X", "deg/s"),
    Channel::new("GYRO_Y", "deg/s"),
    Channel::new("GYRO_Z", "deg/s"),
];

const HERTZ: u64 = 200;
const PERIOD: Duration = Duration::from_hz(HERTZ);
const RETRY: Duration = Duration::from_micros(500);
/// With its pin AD0 low.
const ADDRESS: u8 = 0x68;
/// From power-up until it answers, and from a reset until it has finished.
const START_TIME: Duration = Duration::from_millis(100);
const FIFO_BYTES: u16 = 1024;
const SAMPLE_BYTES: usize = 2 * CHANNELS.len();
/// At full scales of 8 g and 500 degrees a second.
const COUNTS_PER_UNIT: [f32; CHANNELS.len()] = [4096.0, 4096.0, 4096.0, 65.5, 65.5, 65.5];

const FIFO_COUNT: u8 = 0x72;
const FIFO_DATA: u8 = 0x74;
/// Each is a register and its value.
const RESET: [u8; 2] = [0x6B, 0x80];
const SETTINGS: [[u8; 2]; 6] = [
    [0x6B, 0x01],                     // PWR_MGMT_1: awake, on the clock of the X gyro
    [0x1A, 0x03],                     // CONFIG: a low-pass filter at 44 Hz, sampled at 1 kHz
    [0x19, (1000 / HERTZ - 1) as u8], // SMPLRT_DIV
    [0x1B, 0x08],                     // GYRO_CONFIG: 500 degrees a second
    [0x1C, 0x10],                     // ACCEL_CONFIG: 8 g
    [0x23, 0x78],                     // FIFO_EN: the accelerometer and the three gyros
];
/// USER_CTRL: the FIFO can only be emptied while it is off.
const RESTART_FIFO: [[u8; 2]; 3] = [[0x6A, 0x00], [0x6A, 0x04], [0x6A, 0x40]];

pub struct Imu {
    bus: I2c<'static, I2C0, Async>,
    /// When the last sample was taken.
    time: Instant,
}

/// Why there is no sample.
#[derive(defmt::Format)]
enum Fault {
    NoAnswer,
    /// The FIFO has lost bytes, so the rest are out of step.
    Overflow,
    /// As after a dip in its supply, which puts it to sleep.
    Silent,
}

impl From<i2c::Error> for Fault {
    fn from(_: i2c::Error) -> Self {
        Self::NoAnswer
    }
}

impl Imu {
    pub fn new(bus: I2c<'static, I2C0, Async>) -> Self {
        Self { bus, time: Instant::MIN }
    }

    /// Says whether an IMU is there.
    pub async fn start(&mut self) -> bool {
        let is_there = self.set_up().await.is_ok();
        if !is_there {
            defmt::info!("there is no IMU");
        }
        is_there
    }

    /// Passes on each sample's time, and its values for the [`CHANNELS`]. A fault restarts the IMU.
    pub async fn keep_sampling(&mut self, take: impl Fn(Instant, &[f32])) {
        loop {
            match self.next().await {
                Ok(values) => take(self.time, &values),
                Err(fault) => {
                    defmt::warn!("the IMU is restarted: {}", fault);
                    // Its last values would otherwise stand in every row.
                    take(Instant::now(), &[f32::NAN; CHANNELS.len()]);
                    while self.set_up().await.is_err() {}
                }
            }
        }
    }

    async fn set_up(&mut self) -> Result<(), Fault> {
        Timer::after(START_TIME).await;
        self.bus.write_async(ADDRESS, RESET).await?;
        Timer::after(START_TIME).await;
        for setting in SETTINGS.into_iter().chain(RESTART_FIFO) {
            self.bus.write_async(ADDRESS, setting).await?;
        }
        self.time = Instant::now();
        Ok(())
    }

    async fn next(&mut self) -> Result<[f32; CHANNELS.len()], Fault> {
        Timer::at(self.time + PERIOD).await;
        let waiting = self.wait_for_samples().await?;
        // The newest sample is less than a period old. Within that bound, samples are taken to be evenly spaced.
        let latest = Instant::now() - PERIOD * (waiting - 1);
        self.time = (self.time + PERIOD).clamp(latest - PERIOD, latest);

        let bytes: [u8; SAMPLE_BYTES] = self.read(FIFO_DATA).await?;
        let (counts, _) = bytes.as_chunks();
        Ok(core::array::from_fn(|axis| f32::from(i16::from_be_bytes(counts[axis])) / COUNTS_PER_UNIT[axis]))
    }

    /// Gives how many the FIFO holds.
    async fn wait_for_samples(&mut self) -> Result<u32, Fault> {
        let deadline = Instant::now() + START_TIME;
        while Instant::now() < deadline {
            let bytes = u16::from_be_bytes(self.read(FIFO_COUNT).await?);
            if bytes >= FIFO_BYTES {
                return Err(Fault::Overflow);
            }
            if usize::from(bytes) >= SAMPLE_BYTES {
                return Ok(u32::from(bytes) / SAMPLE_BYTES as u32);
            }
            // Its clock is behind ours.
            self.time += RETRY;
            Timer::after(RETRY).await;
        }
        Err(Fault::Silent)
    }

    async fn read<const BYTES: usize>(&mut self, register: u8) -> Result<[u8; BYTES], Fault> {
        let mut bytes = [0; BYTES];
        self.bus.write_read_async(ADDRESS, [register], &mut bytes).await?;
        Ok(bytes)
    }
}
