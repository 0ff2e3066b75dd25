//! Messages for a debug probe, through `defmt` and RTT. With no probe they cost little and go nowhere.

use defmt_rtt as _;
use lapgate_card::Trouble;
use lapgate_core::logger::{Logger, News};
use lapgate_core::stream::Medium;

/// Says whether a stop command was among them.
pub fn news<const SENSORS: usize>(logger: &mut Logger<'_, impl Medium, SENSORS>) -> bool {
    let mut has_stopped = false;
    while let Some(news) = logger.news() {
        match news {
            News::Stopped => has_stopped = true,
            news => defmt::info!("{}", news),
        }
    }
    has_stopped
}

/// For after the card was served, when all that came before a stop is on it.
pub fn card(trouble: Option<Trouble>, has_stopped: bool) {
    if let Some(trouble) = trouble {
        defmt::error!("{}: timing goes on", trouble);
    }
    if has_stopped {
        defmt::println!("stopped");
    }
}

/// After the restart, the logger goes on in a new file.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    defmt::error!("panicked");
    cortex_m::peripheral::SCB::sys_reset()
}
