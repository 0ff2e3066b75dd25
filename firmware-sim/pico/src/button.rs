//! A push button from a pin to ground.

use embassy_rp::Peri;
use embassy_rp::gpio::{Input, Pin, Pull};
use embassy_time::{Duration, Timer};

/// Longer than contacts bounce, and than a spike from the ignition.
const SETTLING: Duration = Duration::from_millis(20);

pub struct Button(Input<'static>);

impl Button {
    pub fn new(pin: Peri<'static, impl Pin>) -> Self {
        Self(Input::new(pin, Pull::Up))
    }

    pub async fn keep_watching(&mut self, on_press: impl Fn()) {
        loop {
            self.0.wait_for_high().await;
            Timer::after(SETTLING).await;
            self.0.wait_for_falling_edge().await;
            Timer::after(SETTLING).await;
            if self.0.is_low() {
                on_press();
            }
        }
    }
}
