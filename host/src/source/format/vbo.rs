//! Racelogic's VBO, as VBOX, RaceBox and RaceChrono write it: sections in brackets, then a table parted by spaces.

use std::collections::HashMap;
use std::io::BufRead;

use super::Format;
use super::joined::{self, Layout};
use super::log::preamble::{Preamble, role};
use crate::error::{InputError, Limit, Result};
use crate::model::Place;
use crate::model::channel::metres_per_second;
use crate::source::{Context, Hint, Input, Output};
use crate::table::dates::{self, Order};
use crate::table::{self, ColumnNames, Header, Lines, Numbers, Pace, Table};
use crate::{MAX_TEXT, text};

/// The columns of the receiver itself, with their units. `[channel units]` lists those of all the others.
const STANDARD: [(&str, &str); 18] = [
    ("sats", ""),
    ("time", "hhmmss"),
    ("lat", ""),
    ("long", ""),
    ("lng", ""),
    ("velocity", "km/h"),
    ("heading", "°"),
    ("height", "m"),
    ("vertvel", "m/s"),
    ("longacc", "g"),
    ("latacc", "g"),
    ("glonasssats", ""),
    ("gpssats", ""),
    ("imukalmanfilterstatus", ""),
    ("solutiontype", ""),
    ("velocityquality", "km/h"),
    ("avifileindex", ""),
    ("avitime", "ms"),
];

type Sections = HashMap<String, Vec<String>>;

pub struct Vbo;

impl Format for Vbo {
    fn claims_line(&self, line: &[u8]) -> bool {
        let begins = |title: &[u8]| {
            line.trim_ascii_start().get(..title.len()).is_some_and(|start| start.eq_ignore_ascii_case(title))
        };
        begins(b"[header]") || begins(b"[column names]")
    }

    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
        joined::read(Layout::Vbo, input, context, out)
    }
}

/// Reads one log, and gives its table back at its end.
pub fn read<R: BufRead>(
    mut input: Lines<R>,
    given: &ColumnNames,
    pace: Pace,
    out: &mut dyn Output,
) -> Result<Table<R>> {
    let mut sections = Sections::new();
    let mut section = String::new();
    let mut bytes = Vec::new();
    let mut number = input.number;
    let mut size = 0;
    while table::take_line(&mut input, &mut bytes)? {
        number += 1;
        size += bytes.len();
        table::check_length(&bytes, number)?;
        if size > 4 * MAX_TEXT {
            return Err(Limit::Preamble.into());
        }
        let line = text::decode(&bytes).trim().to_owned();
        if let Some(title) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            section = title.to_lowercase();
        } else if section != "data" {
            sections.entry(section.clone()).or_default().push(line);
        } else if !line.is_empty() {
            break;
        }
        bytes.clear();
    }

    let mut header = header(&sections, given)?;
    header.first_cells = text::decode(&bytes).split_whitespace().map(Into::into).collect();
    header.delimiter = if bytes.contains(&b'\t') { b'\t' } else { b' ' };
    header.first_rows = bytes;
    header.first_line = number;
    table::look_ahead(&mut header, &mut input, pace)?;
    let mut table = Table::new(&header, input);
    super::log::read_rows(&header, preamble(&sections), &mut table, out)?;
    Ok(table)
}

fn lines<'a>(sections: &'a Sections, name: &str) -> impl Iterator<Item = &'a str> {
    sections.get(name).into_iter().flatten().map(String::as_str).filter(|line| !line.is_empty())
}

fn header(sections: &Sections, given: &ColumnNames) -> Result<Header> {
    let names: Vec<String> = lines(sections, "column names").flat_map(str::split_whitespace).map(Into::into).collect();
    let mut header = Header::from_titles(&names, b' ', given).ok_or(InputError::NoTime)?;
    let standard = |name: &str| STANDARD.iter().find(|(key, _)| *key == text::key(name)).map(|(_, unit)| *unit);

    let mut listed = sections.get("channel units").cloned().unwrap_or_default();
    let unlisted = names.iter().filter(|name| standard(name).is_some()).count();
    while listed.len() + unlisted > names.len() && listed.pop_if(|unit| unit.is_empty()).is_some() {}
    let mut listed = (listed.len() + unlisted == names.len()).then(|| listed.into_iter());
    // `[header]` has a line for each column, which may end in its unit.
    let titles: Vec<_> = lines(sections, "header").collect();
    let titled = |column: usize| {
        if titles.len() != names.len() {
            return None;
        }
        let word = titles[column].rsplit_once(' ')?.1;
        (["g", "ft", "feet"].contains(&word) || metres_per_second(word).is_some()).then(|| word.replace("kmh", "km/h"))
    };
    for (column, (name, unit)) in names.iter().zip(&mut header.units).enumerate() {
        let own = standard(name).map(Into::into).or_else(|| listed.as_mut()?.next());
        *unit = titled(column).or(own).unwrap_or_default();
    }
    header.completed(given)
}

fn preamble(sections: &Sections) -> Preamble {
    let noted = |keys: &[&str]| {
        let value = |line: &'_ str| {
            line.split_once(':')
                .filter(|(key, _)| keys.contains(&text::key(key).as_str()))
                .map(|(_, value)| text::label(value))
        };
        lines(sections, "comments").find_map(value)
    };
    let session = lines(sections, "session data").find_map(|line| line.strip_prefix("name ")).map(text::label);
    let is_date = |word: &&str| dates::midnight(word, Order::DayFirst).is_some();
    Preamble {
        track: session.or_else(|| noted(&["venue", "track", "circuit"])).unwrap_or_default(),
        driver: noted(&["driver"]).unwrap_or_default(),
        date: lines(sections, "").flat_map(str::split_whitespace).find(is_date).unwrap_or_default().into(),
        order: Some(Order::DayFirst),
        is_utc: true,
        marks: lines(sections, "laptiming").filter_map(gate).collect(),
        in_minutes: true,
        ..Preamble::default()
    }
}

/// Writers differ in whether latitude or longitude comes first, so both readings go to whoever knows the path.
fn gate(line: &str) -> Option<Hint> {
    let mut words = line.split_whitespace();
    let role = role(words.next()?)?;
    let mut degrees = || Some(Numbers::default().read(words.next()?.as_bytes()).ok()?? / 60.0);
    let [a, b, c, d] = [degrees()?, degrees()?, degrees()?, degrees()?];
    let ends = |lat, west: f64, other_lat, other_west: f64| {
        Some([Place::globe(lat, -west)?, Place::globe(other_lat, -other_west)?])
    };
    Some(Hint::Ends(role, [ends(a, b, c, d), ends(b, a, d, c)]))
}
