//! Joins the sentences of one moment into a fix, which waits only for what this receiver has lately been sending.

use super::clock::Clock;
use super::sentence::{Mode, Motion, Position, Sentence};
use super::{Detail, Quality, Report};
use crate::geo::LatLon;

/// What has been heard, as bits.
mod heard {
    pub const RMC: u8 = 1;
    /// GGA or GNS.
    pub const DETAIL: u8 = 2;
    pub const VTG: u8 = 4;
    /// A GGA or GNS came after the RMC of its moment.
    pub const LATE_DETAIL: u8 = 8;
    /// A moment with a GGA or GNS is over, so it is known what comes with one.
    pub const WHOLE_MOMENT: u8 = 16;
}

/// A sentence is expected for one to two of these spans after it was last heard, in microseconds. Receivers that
/// thin a sentence out still send it every five seconds.
const MEMORY: i64 = 5_000_000;

/// The sentences that share a time.
#[derive(Clone, Debug)]
struct Moment {
    time_of_day: Option<i64>,
    heard: u8,
    place: Option<LatLon>,
    motion: Motion,
    is_estimated: bool,
    is_reported: bool,
}

impl Moment {
    const NONE: Self = Self {
        time_of_day: None,
        heard: 0,
        place: None,
        motion: Motion::UNKNOWN,
        is_estimated: false,
        is_reported: false,
    };

    fn has(&self, sentences: u8) -> bool {
        self.heard & sentences != 0
    }
}

/// VTG has no time, so whichever of it and GGA comes first is taken to lead from then on.
#[derive(Clone, Copy, Debug)]
enum VtgOrder {
    Unknown,
    /// With the one that waits for its GGA.
    Leads(Option<Motion>),
    Follows,
}

#[derive(Clone, Debug)]
pub(super) struct Assembler {
    moment: Moment,
    pub clock: Clock,
    /// From the latest GGA or GNS, which also serves the fixes that have none of their own.
    quality: Quality,
    vtg_order: VtgOrder,
    span_start: i64,
    heard_in_span: u8,
    heard_before: u8,
}

impl Assembler {
    pub const fn new() -> Self {
        Self {
            moment: Moment::NONE,
            clock: Clock::new(),
            quality: Quality { altitude: None, satellites: None, hdop: None },
            vtg_order: VtgOrder::Unknown,
            span_start: 0,
            heard_in_span: 0,
            heard_before: 0,
        }
    }

    /// Gives the fix that was still waiting, if this sentence begins the next.
    pub fn take(&mut self, sentence: Sentence) -> Option<Report> {
        match sentence {
            Sentence::Minimum(position, motion, date) => return self.take_minimum(position, motion, date),
            Sentence::Detail(position, quality) => return self.take_detail(position, quality),
            Sentence::Motion(motion) => match self.vtg_order {
                VtgOrder::Follows => self.add_vtg(motion),
                _ => self.vtg_order = VtgOrder::Leads(Some(motion)),
            },
            Sentence::Date(time_of_day, date) => {
                if self.moment.place.is_some() && !self.expects(heard::RMC) {
                    self.clock.set_date(time_of_day, date);
                }
            }
        }
        None
    }

    /// The fix, once nothing more is expected for it.
    pub fn complete(&mut self) -> Option<Report> {
        let is_complete = if self.moment.has(heard::RMC) {
            self.moment.has(heard::DETAIL) || !self.expects(heard::LATE_DETAIL)
        } else {
            let lacks_vtg = self.expects(heard::VTG) && !self.moment.has(heard::VTG);
            self.expects(heard::WHOLE_MOMENT) && !self.expects(heard::RMC) && !lacks_vtg
        };
        if is_complete { self.report() } else { None }
    }

    /// The fix as it stands, unless it has been given already.
    pub fn report(&mut self) -> Option<Report> {
        // Where RMC carries the fixes, a GGA alone would only add one without a speed.
        let is_stray = self.expects(heard::RMC) && !self.moment.has(heard::RMC | heard::VTG);
        if self.moment.is_reported || is_stray {
            return None;
        }
        let place = self.moment.place?;
        let time = self.clock.instant(self.moment.time_of_day?);
        let Motion { speed, course } = self.moment.motion;
        self.moment.is_reported = true;
        Some(Report {
            time,
            place,
            speed,
            course,
            quality: self.quality,
            fix_quality: self.fix_quality(),
            detail: Detail::Nmea,
        })
    }

    fn fix_quality(&self) -> crate::Quality {
        if self.moment.is_estimated {
            crate::Quality::Estimated
        } else if self.expects(heard::DETAIL) {
            let satellites = self.quality.satellites.and_then(|count| count.try_into().ok());
            crate::Quality::of(satellites, self.quality.hdop.map(|thousandths| thousandths as f32 / 1000.0))
        } else {
            crate::Quality::Good
        }
    }

    fn take_minimum(&mut self, position: Position, motion: Motion, date: Option<[u8; 6]>) -> Option<Report> {
        // Before its first fix a receiver's date is anything, so such sentences must not move the clock.
        let date = position.place.and(date);
        self.heard_in_span |= heard::RMC;
        // The first date serves the waiting fix too. A later one may be that of another day's drive.
        if let Some(date) = date
            && !self.clock.is_dated()
        {
            self.clock.set_date(position.time_of_day, date);
        }
        let is_next = self.moment.time_of_day != Some(position.time_of_day) || self.moment.has(heard::RMC);
        let waiting = if is_next { self.begin(position.time_of_day) } else { None };
        if let Some(date) = date {
            self.clock.set_date(position.time_of_day, date);
        }
        self.hear(heard::RMC);
        self.moment.place = position.place;
        self.moment.motion = motion;
        self.moment.is_estimated |= position.mode == Mode::Estimated;
        waiting
    }

    fn take_detail(&mut self, position: Position, quality: Quality) -> Option<Report> {
        let is_next = self.moment.time_of_day != Some(position.time_of_day);
        let waiting = if is_next { self.begin(position.time_of_day) } else { None };
        // GNS may be repeated for each constellation, without the position.
        if self.moment.has(heard::DETAIL) && position.place.is_none() {
            return None;
        }
        if !self.moment.has(heard::RMC) {
            self.moment.place = position.place;
        } else if !self.moment.has(heard::DETAIL) {
            self.hear(heard::LATE_DETAIL);
        }
        self.hear(heard::DETAIL);
        self.quality = quality;
        self.moment.is_estimated |= position.mode == Mode::Estimated;
        match self.vtg_order {
            VtgOrder::Unknown => self.vtg_order = VtgOrder::Follows,
            VtgOrder::Leads(Some(motion)) => {
                self.vtg_order = VtgOrder::Leads(None);
                self.add_vtg(motion);
            }
            _ => {}
        }
        waiting
    }

    fn add_vtg(&mut self, motion: Motion) {
        if !self.moment.has(heard::RMC | heard::VTG) {
            self.moment.motion = motion;
        }
        self.hear(heard::VTG);
    }

    /// Begins the next moment, and gives the last one's fix if that was still waiting.
    fn begin(&mut self, time_of_day: i64) -> Option<Report> {
        let waiting = self.report();
        if self.moment.has(heard::DETAIL) {
            self.hear(heard::WHOLE_MOMENT);
        }
        if (time_of_day - self.span_start).abs() >= MEMORY {
            self.span_start = time_of_day;
            self.heard_before = core::mem::take(&mut self.heard_in_span);
        }
        self.moment = Moment { time_of_day: Some(time_of_day), ..Moment::NONE };
        waiting
    }

    fn hear(&mut self, sentences: u8) {
        self.moment.heard |= sentences;
        self.heard_in_span |= sentences;
    }

    fn expects(&self, sentences: u8) -> bool {
        (self.heard_in_span | self.heard_before) & sentences != 0
    }
}
