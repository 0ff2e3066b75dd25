//! Dates as loggers and spreadsheets write them.

use jiff::civil::{Date, Time};
use jiff::tz::Offset;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// An earlier year is that of a clock that was never set.
const FIRST_YEAR: i16 = 1991;
/// A year of two digits from this one on is of the last century.
const PIVOT_YEAR: i16 = 70;
/// A spreadsheet may write a date as its number of days: these are the years 1991 to 2099.
const SERIAL_DAYS: std::ops::Range<i64> = 33_239..73_051;
const SERIAL_OF_1970: i64 = 25_569;
const DAY_SECONDS: i64 = 86_400;

/// Which comes first in `03/04/2026`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    DayFirst,
    MonthFirst,
}

impl Order {
    const BOTH: [Self; 2] = [Self::DayFirst, Self::MonthFirst];

    /// The order that the dates of one log show: the only one in which all are dates, or in which they lie nearest.
    pub fn shown_by(dates: &[&str]) -> Option<Self> {
        let spread = |order| {
            let days: Vec<_> = dates.iter().map(|date| read(date, order)).collect::<Option<_>>()?;
            Some(days.iter().max()? - days.iter().min()?)
        };
        match Self::BOTH.map(spread) {
            [Some(by_day), Some(by_month)] if by_day == by_month => None,
            [Some(by_day), Some(by_month)] if by_day > by_month => Some(Self::MonthFirst),
            [Some(_), _] => Some(Self::DayFirst),
            [None, Some(_)] => Some(Self::MonthFirst),
            [None, None] => None,
        }
    }
}

/// Reads the dates of one log, as the Unix seconds of their midnights.
#[derive(Clone, Debug, Default)]
pub struct Calendar {
    order: Order,
    last: Option<(String, i64)>,
}

impl Calendar {
    pub fn new(order: Order) -> Self {
        Self { order, last: None }
    }

    /// A later date counts from the one before, so that a wrong guess at the order makes no month of a midnight.
    pub fn midnight(&mut self, text: &str) -> Option<i64> {
        let seconds = match &self.last {
            Some((last, seconds)) if last == text => return Some(*seconds),
            Some((last, seconds)) => {
                let step = |order| Some(read(text, order)? - read(last, order)?);
                seconds + Order::BOTH.into_iter().filter_map(step).min_by_key(|step| step.abs())?
            }
            None => midnight(text, self.order)?,
        };
        self.last = Some((text.into(), seconds));
        Some(seconds)
    }
}

/// The Unix seconds at the start of a date. The order counts only where both are possible.
pub fn midnight(text: &str, order: Order) -> Option<i64> {
    read(text, order).or_else(|| Order::BOTH.into_iter().find_map(|order| read(text, order)))
}

pub fn is_ambiguous(text: &str) -> bool {
    matches!(Order::BOTH.map(|order| read(text, order)), [Some(one), Some(other)] if one != other)
}

/// Parts `10/31/23 18:37:43` into its date and its time of day. Either may be empty.
pub fn split_off_time(text: &str) -> (&str, &str) {
    let text = text.trim();
    let Some(colon) = text.find(':') else { return (text, "") };
    match text[..colon].rfind([' ', 'T']) {
        Some(gap) => (text[..gap].trim_end_matches([' ', ',']), &text[gap + 1..]),
        None => ("", text),
    }
}

fn read(text: &str, order: Order) -> Option<i64> {
    let text = split_off_time(text).0.to_lowercase();
    let words = || text.split(|letter: char| !letter.is_alphanumeric());
    let named_month = words().find_map(|word| MONTHS.iter().position(|month| word.starts_with(month)));
    let is_number = |word: &&str| word.starts_with(|letter: char| letter.is_ascii_digit());
    let numbers: Vec<_> = words().filter(is_number).map(|word| word.trim_end_matches(char::is_alphabetic)).collect();
    let number = |index: usize| numbers[index].parse::<i16>().ok();

    if let Ok(day) = text.parse::<i64>() {
        return SERIAL_DAYS.contains(&day).then(|| (day - SERIAL_OF_1970) * DAY_SECONDS);
    }
    let is_year_first = numbers.first()?.len() == 4;
    // Nobody puts the month first between points.
    let is_month_first = order == Order::MonthFirst && !text.contains('.');
    let [year, month, day] = match (named_month, numbers.len()) {
        (Some(month), 2) if is_year_first => [number(0)?, month as i16 + 1, number(1)?],
        (Some(month), 2) => [number(1)?, month as i16 + 1, number(0)?],
        (None, 3) if is_year_first => [number(0)?, number(1)?, number(2)?],
        (None, 3) if is_month_first => [number(2)?, number(0)?, number(1)?],
        (None, 3) => [number(2)?, number(1)?, number(0)?],
        _ => return None,
    };
    let year = match year {
        0..PIVOT_YEAR => year + 2000,
        PIVOT_YEAR..100 => year + 1900,
        _ => year,
    };
    if year < FIRST_YEAR {
        return None;
    }
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(Offset::UTC.to_timestamp(date.to_datetime(Time::midnight())).ok()?.as_second())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_however_it_is_written() {
        let forms =
            "2016-08-14|42596|14-AUG-16|8/14/16|14/08/2016|14.08.16|2016/8/14|Sunday, August 14, 2016|14th Aug 2016";
        for date in forms.split('|') {
            assert_eq!(midnight(date, Order::DayFirst), Some(1_471_132_800), "{date}");
            assert!(!is_ambiguous(date), "{date}");
        }
    }

    #[test]
    fn the_next_day_shows_which_is_the_month() {
        assert!(is_ambiguous("03/04/2026"));
        assert_eq!(Order::shown_by(&["03/04/2026"]), None);
        assert_eq!(Order::shown_by(&["03/04/2026", "03/05/2026"]), Some(Order::MonthFirst));
        assert_eq!(Order::shown_by(&["03/04/2026", "04/04/2026"]), Some(Order::DayFirst));
    }
}
