//! GPX. Each track point becomes a row, with a column for each number inside it.

use std::io::{self, BufReader, Read};

use quick_xml::events::{BytesStart, Event};

use super::log::Interpreter;
use super::log::damage::Damage;
use super::log::preamble::{Preamble, role};
use super::{Format, contains};
use crate::error::{InputError, Limit, Locate, Location, Result};
use crate::model::Place;
use crate::source::{Context, Hint, Input, Item, Output};
use crate::table::{Cells, ColumnNames, Header, Logger, Numbers, Preview};
use crate::{MAX_CHANNELS, MAX_TEXT, text};

/// The columns are those that show in this many points, since the first often has no speed yet.
const POINTS_TO_LEARN_FROM: usize = 20;
const BUFFER_BYTES: usize = 1 << 16;
const DEEPEST: usize = 64;
/// The columns that every point has, and the place of its time among them.
const OWN_COLUMNS: [&str; 3] = ["lat", "lon", "time"];
const TIME: usize = 2;
/// The column that numbers the segments, where each is a lap.
const LAP: &str = "lap";
const UNITS: [(&str, &str); 2] = [("speed", "m/s"), ("ele", "m")];

struct Points<'a> {
    out: &'a mut dyn Output,
    names: Vec<String>,
    /// The cells of the point being read.
    cells: Vec<String>,
    /// The first points, with their numbers.
    early: Vec<(u64, Vec<String>)>,
    preamble: Preamble,
    interpreter: Option<Interpreter>,
    record: Cells,
    count: u64,
    damage: Damage,
    /// The segments so far, where each is a lap.
    laps: Option<u64>,
    /// The elements that came too late to be columns.
    late: Vec<String>,
}

pub struct Gpx;

impl Format for Gpx {
    fn claims_line(&self, line: &[u8]) -> bool {
        contains(line, "<gpx")
    }

    fn read(&self, input: &mut Input<'_>, _: &Context, out: &mut dyn Output) -> Result<()> {
        read(input.text(), out)
    }
}

/// The parser's errors name only their kind, and keep the rest in their source.
fn syntax(error: impl std::error::Error) -> InputError {
    InputError::Syntax(error.source().unwrap_or(&error).to_string())
}

fn read(input: impl Read, out: &mut dyn Output) -> Result<()> {
    let mut xml =
        quick_xml::Reader::from_reader(BufReader::with_capacity(BUFFER_BYTES, Bounded { input, unmarked: 0 }));
    let mut points = Points {
        out,
        names: OWN_COLUMNS.map(String::from).to_vec(),
        cells: vec![String::new(); OWN_COLUMNS.len()],
        early: Vec::new(),
        preamble: Preamble { is_utc: true, ..Preamble::default() },
        interpreter: None,
        record: Cells::new(b',', Numbers::default()),
        count: 0,
        damage: Damage::new("track point"),
        laps: None,
        late: Vec::new(),
    };
    let outcome = walk(&mut xml, &mut points);
    // The points before a fault are kept, even where they are too few to have been passed on yet.
    outcome.and(points.finish())
}

/// Harry's LapTimer makes a segment of each lap. Others begin one wherever they lost the signal.
fn is_by_harrys(root: &BytesStart<'_>) -> bool {
    root.attributes().flatten().any(|attribute| {
        attribute.key.as_ref() == "creator"
            && attribute.value.starts_with("Harry")
            && attribute.value.contains("LapTimer")
    })
}

fn walk(xml: &mut quick_xml::Reader<BufReader<Bounded<impl Read>>>, points: &mut Points<'_>) -> Result<()> {
    let mut buffer = Vec::new();
    let mut content = String::new();
    let mut depth = 0;
    let mut in_point = false;
    let mut in_track = false;
    let mut waypoint = None;
    loop {
        buffer.clear();
        xml.get_mut().get_mut().unmarked = 0;
        match xml.read_event_into(&mut buffer).map_err(syntax).at(|| Location::TrackPoint(points.count))? {
            Event::Start(tag) => {
                depth += 1;
                if depth > DEEPEST {
                    return Err(Limit::Nesting(DEEPEST).into());
                }
                content.clear();
                match tag.local_name().as_ref() {
                    "trkpt" => in_point = points.open(&tag)?,
                    "wpt" => waypoint = points.open(&tag).map(|_| points.place())?,
                    "gpx" if is_by_harrys(&tag) => points.laps = Some(0),
                    "trkseg" => points.laps = points.laps.map(|laps| laps + 1),
                    "trk" => in_track = true,
                    _ => {}
                }
            }
            Event::Empty(tag) if tag.local_name().as_ref() == "trkpt" => {
                points.open(&tag)?;
                in_point = points.close()?;
            }
            Event::Text(text) if content.is_empty() => content.push_str(text.trim_start()),
            Event::Text(text) if content.len() < MAX_TEXT => content.push_str(&text),
            Event::GeneralRef(name) if content.len() < MAX_TEXT => {
                content.extend(name.resolve_char_ref().ok().flatten());
                content.extend(quick_xml::escape::resolve_xml_entity(&name));
            }
            Event::CData(text) if content.len() < MAX_TEXT => content.push_str(&text),
            Event::End(tag) => {
                depth -= 1;
                match tag.local_name().as_ref() {
                    "trkpt" => in_point = points.close()?,
                    "wpt" => waypoint = None,
                    name if in_point => points.set(name, content.trim_end()),
                    "name" if in_track => points.preamble.track = text::label(&content),
                    "name" => {
                        points.mark(waypoint.zip(role(&content)).map(|(place, role)| Hint::Gate(role, place, None)))?
                    }
                    _ => {}
                }
                content.clear();
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

impl Points<'_> {
    fn open(&mut self, tag: &BytesStart<'_>) -> Result<bool> {
        self.cells.iter_mut().for_each(String::clear);
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(syntax)?;
            self.set(attribute.key.as_ref(), &attribute.value);
        }
        Ok(true)
    }

    fn set(&mut self, name: &str, value: &str) {
        match self.names.iter().position(|known| known == name) {
            Some(column) => value.clone_into(&mut self.cells[column]),
            None if self.interpreter.is_none() && !value.is_empty() && self.names.len() <= MAX_CHANNELS + 1 => {
                self.names.push(name.into());
                self.cells.push(value.into());
            }
            None if self.interpreter.is_some()
                && !value.is_empty()
                && self.late.len() < MAX_CHANNELS
                && !self.late.iter().any(|late| late == name) =>
            {
                log::warn!("left out {}, which the first track points do not have", text::label(name));
                self.late.push(name.into());
            }
            None => {}
        }
    }

    fn place(&self) -> Option<Place> {
        Place::globe(self.cells[0].trim().parse().ok()?, self.cells[1].trim().parse().ok()?)
    }

    fn mark(&mut self, mark: Option<Hint>) -> Result<()> {
        match mark {
            Some(mark) if self.interpreter.is_some() => self.out.take(Item::Hint(mark))?,
            mark if self.preamble.marks.len() < MAX_CHANNELS => self.preamble.marks.extend(mark),
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self) -> Result<bool> {
        self.count += 1;
        if self.cells[TIME].is_empty() {
            self.damage.skip(InputError::Route(self.count).into())?;
            return Ok(false);
        }
        if let Some(lap) = self.laps {
            self.set(LAP, &lap.to_string());
        }
        if self.interpreter.is_some() {
            self.pass_on(self.count)?;
        } else {
            self.early.push((self.count, self.cells.clone()));
            if self.early.len() == POINTS_TO_LEARN_FROM {
                self.start()?;
            }
        }
        Ok(false)
    }

    fn start(&mut self) -> Result<()> {
        let early = std::mem::take(&mut self.early);
        let given = ColumnNames::default();
        let mut header = Header::from_titles(&self.names, b',', &given).ok_or(InputError::NoTime)?.completed(&given)?;
        header.assume_units(&UNITS);
        if self.laps.is_some() {
            header.columns.logger = Logger::HarrysGpx;
        }
        let mut preview = Preview::new(&mut header);
        for (_, cells) in &early {
            self.record.set(cells.iter().map(String::as_bytes));
            preview.take(&mut self.record);
        }
        preview.finish()?;

        self.record = Cells::new(b',', Numbers::default()).with_notations(&header);
        self.interpreter = Some(Interpreter::begin(&header, std::mem::take(&mut self.preamble), self.out)?);
        for (number, cells) in early {
            self.cells = cells;
            self.cells.resize(self.names.len(), String::new());
            self.pass_on(number)?;
        }
        Ok(())
    }

    fn pass_on(&mut self, number: u64) -> Result<()> {
        let Some(interpreter) = &mut self.interpreter else { return Ok(()) };
        self.record.set(self.cells.iter().map(String::as_bytes));
        match interpreter.row(&mut self.record, || Location::TrackPoint(number)) {
            Ok(step) => {
                self.damage.count_sound();
                interpreter.tell(step, self.out)
            }
            Err(fault) => self.damage.skip(fault),
        }
    }

    fn finish(mut self) -> Result<()> {
        if self.count == 0 {
            return Err(InputError::NoTrackPoints.into());
        }
        if !self.early.is_empty() {
            self.start()?;
        }
        if let Some(interpreter) = &self.interpreter {
            interpreter.finish(self.out)?;
        }
        self.damage.report()
    }
}

/// Refuses to read far beyond the last event, since the parser would keep a tag or a text of any length.
struct Bounded<R> {
    input: R,
    unmarked: usize,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unmarked > MAX_TEXT + BUFFER_BYTES {
            return Err(io::Error::other(Limit::Line));
        }
        self.input.read(buffer).inspect(|len| self.unmarked += len)
    }
}
