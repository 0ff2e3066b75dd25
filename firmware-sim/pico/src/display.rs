//! An SSD1306 with 128 by 64 pixels on I2C.

use display_interface::DisplayError;
use embassy_rp::i2c::{Async, I2c};
use embassy_rp::peripherals::I2C1;
use embassy_time::{Duration, Ticker};
use ssd1306::mode::BufferedGraphicsModeAsync;
use ssd1306::prelude::*;
use ssd1306::{I2CDisplayInterface, Ssd1306Async};

use crate::page::Page;

const FRAME: Duration = Duration::from_hz(10);

type Bus = I2c<'static, I2C1, Async>;

pub struct Display(Ssd1306Async<I2CInterface<Bus>, DisplaySize128x64, BufferedGraphicsModeAsync<DisplaySize128x64>>);

impl Display {
    pub fn new(bus: Bus) -> Self {
        let panel = Ssd1306Async::new(I2CDisplayInterface::new(bus), DisplaySize128x64, DisplayRotation::Rotate0);
        Self(panel.into_buffered_graphics_mode())
    }

    /// Shows a new page in each frame. A display that does not answer is tried again in the next.
    pub async fn keep_showing(&mut self, page: impl Fn() -> Page) {
        let mut shown = None;
        let mut frames = Ticker::every(FRAME);
        loop {
            frames.next().await;
            shown = self.show(page(), shown).await.ok();
        }
    }

    async fn show(&mut self, page: Page, shown: Option<Page>) -> Result<Page, DisplayError> {
        if shown.is_none() {
            self.0.init().await?;
        }
        page.draw_over(&shown.unwrap_or_default(), &mut self.0)?;
        self.0.flush().await?;
        Ok(page)
    }
}
