//! The results as a spreadsheet takes them.

use std::io;

use lapgate_core::Duration;

use crate::analysis::Classification;
use crate::text;

const TITLES: [&str; 9] =
    ["stage", "position", "driver", "stages", "time", "gap", "penalties", "attempts", "retirements"];

pub fn to_csv(tables: &[Classification]) -> io::Result<Vec<u8>> {
    let seconds = |time: Option<Duration>| time.map(|time| format!("{:.3}", time.secs_f64()));
    // Where a spreadsheet parts cells at semicolons, one in a name could begin a formula.
    let cell = |name: &str| text::inert(&name.replace(';', " "));
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(TITLES)?;
    for table in tables {
        for line in &table.lines {
            csv.serialize((
                cell(&table.name),
                line.position,
                cell(&line.driver),
                line.stages,
                seconds(line.time),
                seconds(line.gap),
                line.penalties,
                line.attempts,
                line.retirements,
            ))?;
        }
    }
    csv.into_inner().map_err(|error| error.into_error())
}
