//! The slot of an SD card on SPI.

use embassy_rp::gpio::Output;
use embassy_rp::peripherals::SPI0;
use embassy_rp::spi::{Blocking, Spi};
use embassy_time::Delay;
use embedded_hal::delay::DelayNs;
use embedded_hal_bus::spi::ExclusiveDevice;
use embedded_sdmmc::sdcard::spi::AcquireOpts;
use embedded_sdmmc::{SdCard, SdCardError};
use lapgate_card::Card;

/// The most that a card is sure to take until it has started.
const STARTING_HERTZ: u32 = 400_000;
/// A card takes 25 MHz, but jumper wires may not.
const WORKING_HERTZ: u32 = 12_500_000;
/// A card wakes after 74 clocks during which it is not selected.
const WAKING_BYTES: [u8; 10] = [0xFF; 10];

type Bus = Spi<'static, SPI0, Blocking>;
pub type Slot = SdCard<ExclusiveDevice<Bus, Output<'static>, Delay>, PatientDelay>;

pub fn card(bus: Bus, select: Output<'static>) -> Card<Slot> {
    let Ok(device) = ExclusiveDevice::new(bus, select, Delay);
    // An empty slot is soon given up, since the writer tries again each second.
    let options = AcquireOpts { use_crc: true, acquire_retries: 1 };
    Card::new(SdCard::new_with_options(device, PatientDelay, options), wake)
}

fn wake(slot: &Slot) -> Result<(), SdCardError> {
    slot.mark_card_uninit();
    slot.spi(|device| {
        device.bus_mut().set_frequency(STARTING_HERTZ);
        device.bus_mut().blocking_write(&WAKING_BYTES).map_err(|_| SdCardError::Transport)
    })?;
    // The first question starts the card.
    slot.num_bytes()?;
    slot.spi(|device| device.bus_mut().set_frequency(WORKING_HERTZ));
    Ok(())
}

/// `embedded-sdmmc` gives a write up after delays that come to 500 ms, which a sound card may take. This makes it 2 s.
pub struct PatientDelay;

impl DelayNs for PatientDelay {
    fn delay_ns(&mut self, nanos: u32) {
        Delay.delay_ns(nanos.saturating_mul(4));
    }
}
