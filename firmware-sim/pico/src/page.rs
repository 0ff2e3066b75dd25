//! What the display says, and where.
//!
//! ```text
//! LAP 4         12 SATS
//! TIME           0:41.7
//! DELTA           -0.25
//! BEST         1:02.345
//! ```

use core::fmt::{Arguments, Write};

use embedded_graphics::mono_font::ascii::{FONT_6X10, FONT_10X20};
use embedded_graphics::mono_font::{MonoFont, MonoTextStyleBuilder};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};
use lapgate_card::Trouble;
use lapgate_core::Duration;
use lapgate_core::logger::Status;

/// A finished lap's time stays up for so long into the next.
const LAST_LAP_SHOWN: Duration = Duration::from_secs(5);

/// A top left corner and a font. Each text is padded to its field's width, and so wipes out the one before.
struct Field(Point, &'static MonoFont<'static>);

const FIELDS: [Field; 8] = [
    Field(Point::new(0, 0), &FONT_6X10),
    Field(Point::new(68, 0), &FONT_6X10),
    Field(Point::new(0, 19), &FONT_6X10),
    Field(Point::new(38, 11), &FONT_10X20),
    Field(Point::new(0, 39), &FONT_6X10),
    Field(Point::new(38, 31), &FONT_10X20),
    Field(Point::new(0, 54), &FONT_6X10),
    Field(Point::new(68, 54), &FONT_6X10),
];

type Words = heapless::String<12>;

/// A text for each of the [`FIELDS`]. The default is a dark display.
#[derive(Default)]
pub struct Page([Words; FIELDS.len()]);

impl Page {
    pub fn new(status: &Status<'_>, trouble: Option<Trouble>) -> Self {
        let is_new_lap = status.lap_time.is_none_or(|time| time < LAST_LAP_SHOWN);
        let (label, time) = match (status.last, status.lap_time) {
            (Some(last), _) if is_new_lap => (if last.fault.is_some() { "VOID" } else { "LAST" }, exact(last.time)),
            (_, running) => ("TIME", running.map_or_else(dash, tenths)),
        };
        Self([
            words(format_args!("{:11}", stage(status))),
            words(format_args!("{:>10}", health(status, trouble))),
            words(format_args!("{label}")),
            words(format_args!("{time:>9}")),
            words(format_args!("DELTA")),
            words(format_args!("{:>9}", status.gap.map_or_else(dash, |gap| hundredths(gap.to_best)))),
            words(format_args!("BEST")),
            words(format_args!("{:>10}", status.best.map_or_else(dash, exact))),
        ])
    }

    /// Draws only the letters that differ, since each pixel costs time on the bus.
    pub fn draw_over<D: DrawTarget<Color = BinaryColor>>(&self, old: &Self, target: &mut D) -> Result<(), D::Error> {
        for ((Field(corner, font), new), old) in FIELDS.iter().zip(&self.0).zip(&old.0) {
            let style = MonoTextStyleBuilder::new().font(font).text_color(BinaryColor::On);
            let style = style.background_color(BinaryColor::Off).build();
            for at in (0..new.len()).filter(|&at| new.get(at..=at) != old.get(at..=at)) {
                let place = *corner + font.character_size.x_axis() * at as u32;
                Text::with_baseline(&new[at..=at], place, style, Baseline::Top).draw(target)?;
            }
        }
        Ok(())
    }
}

fn stage(status: &Status<'_>) -> Words {
    match (status.track, status.lap_number) {
        (None, _) => words(format_args!("NO TRACK")),
        (Some(_), 0) => words(format_args!("OUT LAP")),
        (Some(_), lap) => words(format_args!("LAP {lap}")),
    }
}

fn health(status: &Status<'_>, trouble: Option<Trouble>) -> Words {
    match (trouble, status.has_fix, status.satellites) {
        (_, false, _) => words(format_args!("NO FIX")),
        (Some(Trouble::NoCard), ..) => words(format_args!("NO CARD")),
        (Some(Trouble::NotFat), ..) => words(format_args!("NOT FAT")),
        (Some(Trouble::Full), ..) => words(format_args!("CARD FULL")),
        (Some(Trouble::BadFile), ..) => words(format_args!("BAD FILE")),
        (None, true, Some(satellites)) => words(format_args!("{satellites} SATS")),
        (None, true, None) => words(format_args!("FIX")),
    }
}

fn exact(time: Duration) -> Words {
    words(format_args!("{time}"))
}

fn tenths(time: Duration) -> Words {
    let (minutes, seconds, millis) = time.clock_parts();
    words(format_args!("{minutes}:{seconds:02}.{}", millis / 100))
}

fn hundredths(gap: Duration) -> Words {
    let (minutes, seconds, millis) = gap.clock_parts();
    let sign = if gap < Duration::ZERO { '-' } else { '+' };
    words(format_args!("{sign}{}.{:02}", 60 * minutes + u32::from(seconds), millis / 10))
}

fn dash() -> Words {
    words(format_args!("--"))
}

fn words(text: Arguments<'_>) -> Words {
    let mut words = Words::new();
    // What does not fit would be off the display's edge.
    _ = words.write_fmt(text);
    words
}
