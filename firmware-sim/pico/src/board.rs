//! The wiring, and the chip's start.

use embassy_rp::gpio::{Level, Output};
use embassy_rp::i2c::{self, I2c};
use embassy_rp::peripherals::{I2C0, I2C1, UART0};
use embassy_rp::spi::{self, Spi};
use embassy_rp::uart::{self, BufferedUart};
use embassy_rp::{bind_interrupts, pac};
use lapgate_card::Card;
use static_cell::ConstStaticCell;

use crate::button::Button;
use crate::display::Display;
use crate::gps::Gps;
use crate::imu::Imu;
use crate::slot::{self, Slot};

const I2C_HERTZ: u32 = 400_000;
const CARD_OUTPUT_PIN: usize = 16;

bind_interrupts!(struct Interrupts {
    UART0_IRQ => uart::BufferedInterruptHandler<UART0>;
    I2C0_IRQ => i2c::InterruptHandler<I2C0>;
    I2C1_IRQ => i2c::InterruptHandler<I2C1>;
});

pub struct Board {
    pub devices: Devices,
    pub card: Card<Slot>,
}

/// Those that never keep the chip waiting.
pub struct Devices {
    pub gps: Gps,
    pub imu: Imu,
    pub display: Display,
    pub button: Button,
}

impl Board {
    /// Runs the chip at 125 MHz from its 12 MHz crystal.
    pub fn start() -> Self {
        static TO_GPS: ConstStaticCell<[u8; 1024]> = ConstStaticCell::new([0; _]);
        static FROM_GPS: ConstStaticCell<[u8; 1024]> = ConstStaticCell::new([0; _]);

        let chip = embassy_rp::init(Default::default());
        let mut fast = i2c::Config::default();
        fast.frequency = I2C_HERTZ;

        let uart = BufferedUart::new(
            chip.UART0,
            chip.PIN_0,
            chip.PIN_1,
            Interrupts,
            TO_GPS.take(),
            FROM_GPS.take(),
            uart::Config::default(),
        );
        let spi = Spi::new_blocking(chip.SPI0, chip.PIN_18, chip.PIN_19, chip.PIN_16, spi::Config::default());
        // A card leaves its output open until it is in SPI mode, and an empty slot must read as all ones.
        pac::PADS_BANK0.gpio(CARD_OUTPUT_PIN).modify(|pad| pad.set_pue(true));

        let devices = Devices {
            gps: Gps::new(uart),
            imu: Imu::new(I2c::new_async(chip.I2C0, chip.PIN_5, chip.PIN_4, Interrupts, fast)),
            display: Display::new(I2c::new_async(chip.I2C1, chip.PIN_7, chip.PIN_6, Interrupts, fast)),
            button: Button::new(chip.PIN_15),
        };
        Self { devices, card: slot::card(spi, Output::new(chip.PIN_17, Level::High)) }
    }
}

/// The board's clock, as the logger takes it.
pub fn clock(instant: embassy_time::Instant) -> lapgate_core::Instant {
    lapgate_core::Instant::from_micros(instant.as_micros() as i64)
}

pub fn now() -> lapgate_core::Instant {
    clock(embassy_time::Instant::now())
}
