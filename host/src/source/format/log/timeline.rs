//! When each row of a log was written: by its clock, its receiver's clock, and its date.

use lapgate_core::{Duration, Instant};

use super::preamble::Preamble;
use crate::error::InputError;
use crate::model::EARLIEST_DATE;
use crate::table::dates::{self, Calendar, Order};
use crate::table::{self, Cells, Clock, Columns, Header, Logger};
use crate::text;

/// The drift between two clocks is averaged over this many fixes.
const DRIFT_FIXES: f64 = 3000.0;
/// Garage 61 writes no clock, but a row for each of iRacing's steps.
pub const ROWS_A_SECOND: f64 = 60.0;
/// A clock that begins below this counts from the log's start, and any other from midnight.
const FROM_START: Duration = Duration::from_secs(60);

pub struct Timeline {
    columns: Columns,
    clock: Clock,
    utc_clock: Clock,
    rows: u64,
    /// Reads the date column.
    calendar: Calendar,
    /// Whether the date column says which day a time of day belongs to.
    follows_dates: bool,
    first_midnight: Option<i64>,
    last_date: Vec<u8>,
    /// The preamble's date and time of day.
    midnight: Option<Duration>,
    time_of_day: Option<Duration>,
    is_dated: bool,
    /// Whether the dates are those of a wall clock in an unknown zone.
    pub is_local: bool,
    /// How many seconds the receiver's clock is usually ahead of the logger's, and over how many fixes.
    usual_lead: f64,
    lead_fixes: f64,
}

impl Timeline {
    pub fn new(header: &Header, preamble: &Preamble) -> Self {
        let columns = &header.columns;
        let source = DateSource::of(header, preamble);
        let order = preamble.order.or_else(|| Order::shown_by(&source.dates));
        if let Some(date) = source.dates.first()
            && order.is_none()
            && dates::is_ambiguous(date)
        {
            let date = text::label(date);
            log::warn!("the date {date} is ambiguous, and is read with the day before the month");
        }
        let order = order.unwrap_or_default();
        let clock = |column: Option<usize>| Clock::new(column.map_or("", |at| &header.units[at])).with_order(order);
        let is_time_of_day = |cell: &str| cell.matches(':').count() == 2 && dates::split_off_time(cell).0.is_empty();
        Self {
            clock: clock(columns.time),
            utc_clock: clock(columns.utc),
            rows: 0,
            calendar: Calendar::new(order),
            follows_dates: columns.date.is_some() && header.early_cells(columns.time).any(is_time_of_day),
            first_midnight: None,
            last_date: Vec::new(),
            midnight: dates::midnight(&preamble.date, order).map(Duration::from_secs),
            time_of_day: preamble.time_of_day,
            is_dated: false,
            is_local: !source.is_utc,
            usual_lead: 0.0,
            lead_fixes: 0.0,
            columns: columns.clone(),
        }
    }

    /// A row that cannot be read took its time too.
    pub fn skip_row(&mut self) {
        self.rows += 1;
    }

    #[inline]
    pub fn time(&mut self, cells: &mut Cells) -> Result<Instant, InputError> {
        let Some(column) = self.columns.time else {
            let seconds = self.rows as f64 / ROWS_A_SECOND;
            self.rows += 1;
            return Ok(Instant::default() + Duration::from_secs_f64(seconds));
        };
        if self.follows_dates {
            self.follow_date(cells);
        }
        self.clock.read(cells, column)
    }

    fn follow_date(&mut self, cells: &Cells) {
        let cell = self.columns.date.map_or(&[][..], |date| cells.get(date));
        if cell == self.last_date {
            return;
        }
        if let Some(midnight) = self.calendar.midnight(&text::decode(cell)) {
            cell.clone_into(&mut self.last_date);
            self.clock.begin_day((midnight - *self.first_midnight.get_or_insert(midnight)) as f64);
        }
    }

    /// A logger that polls its receiver gets fixes of any age. The receiver's clock shows the age, once its slow drift
    /// against the logger's is taken out.
    #[inline]
    pub fn fix_age(&mut self, time: Instant, cells: &mut Cells) -> Option<Duration> {
        if !self.columns.polls_receiver {
            return None;
        }
        let lead = (self.utc_clock.read(cells, self.columns.utc?).ok()? - time).secs_f64();
        let is_usual = (lead - self.usual_lead).abs() < 1.0;
        self.lead_fixes = if is_usual { (self.lead_fixes + 1.0).min(DRIFT_FIXES) } else { 1.0 };
        self.usual_lead += (lead - self.usual_lead) / self.lead_fixes;
        Some(Duration::from_secs_f64(self.usual_lead - lead))
    }

    /// What makes Unix time of the clock, on the first row that shows it. The date comes from the clock itself, from
    /// another column, or from the preamble.
    #[inline]
    pub fn epoch(&mut self, time: Instant, cells: &mut Cells) -> Option<Duration> {
        if self.is_dated {
            return None;
        }
        let utc = self.columns.utc.and_then(|utc| self.utc_clock.clone().read(cells, utc).ok());
        let utc = [Some(time), utc].into_iter().flatten().find(|&utc| utc > EARLIEST_DATE);
        let date = self.columns.date.and_then(|date| self.calendar.midnight(&text::decode(cells.get(date))));
        let since_midnight = if time - Instant::default() < FROM_START { self.time_of_day } else { None };
        let of_preamble = self.midnight.map(|midnight| midnight + since_midnight.unwrap_or_default());
        let epoch = utc.map(|utc| utc - time).or(date.map(Duration::from_secs)).or(of_preamble);
        // A receiver may learn the date later.
        self.is_dated = epoch.is_some() || self.columns.utc.or(self.columns.date).is_none();
        epoch
    }
}

/// Where a log's date comes from.
struct DateSource<'a> {
    /// As they are written, where that is as a calendar does.
    dates: Vec<&'a str>,
    is_utc: bool,
}

impl<'a> DateSource<'a> {
    fn of(header: &'a Header, preamble: &'a Preamble) -> Self {
        let columns = &header.columns;
        let says_utc = |column: Option<usize>| {
            let title = column.map(|at| text::key(&format!("{}{}", header.names[at], header.units[at])));
            let is_named = title.is_some_and(|title| ["utc", "gmt"].iter().any(|word| title.contains(word)));
            is_named || preamble.is_utc || columns.logger == Logger::Harrys
        };
        let dates_in = |column: Option<usize>| -> Vec<_> {
            let dates = header.early_cells(column).map(|cell| dates::split_off_time(cell).0);
            dates.filter(|date| dates::midnight(date, Order::DayFirst).is_some()).collect()
        };
        for clock in [columns.time, columns.utc] {
            let dates = dates_in(clock);
            if !dates.is_empty() && header.early_cells(clock).any(|cell| cell.contains(':')) {
                return Self { dates, is_utc: says_utc(clock) || header.early_cells(clock).any(table::has_zone) };
            }
            let unit = clock.map_or("", |at| &header.units[at]);
            if header.early_cells(clock).any(|cell| Clock::new(unit).is_unix_time(cell)) {
                return Self { dates: Vec::new(), is_utc: true };
            }
        }
        let mut dates = dates_in(columns.date);
        if dates.is_empty() && dates::midnight(&preamble.date, Order::DayFirst).is_some() {
            dates.push(&preamble.date);
        }
        let mut written = header.early_cells(columns.date).chain([preamble.date.as_str()]);
        if dates.is_empty()
            && let Some(date) = written.find(|date| !date.is_empty())
        {
            log::warn!("\"{}\" is no date that lapgate can read", text::label(date));
        }
        Self { is_utc: dates.is_empty() || says_utc(columns.time) || says_utc(columns.date), dates }
    }
}
