//! Files that are known and cannot be read.

use lapgate::Error;
use lapgate::error::{Foreign, InputError};
use lapgate::source::{self, Context, Item};

use crate::support::{EachItem, Work};

const FIT: &[u8] = b"\x0E\x10\x43\x08\x00\x10\x00\x00.FIT";
const MARKERS: &str = "<?xml version=\"1.0\"?>\n<LDXFile Version=\"1.6\">\n</LDXFile>\n";

fn zip_of(member: &str) -> Vec<u8> {
    [b"PK\x03\x04".as_slice(), &[0; 26], member.as_bytes()].concat()
}

#[test]
fn each_kind_is_named_by_its_content_whatever_follows() {
    for (start, kind) in [
        (FIT.to_vec(), Foreign::Fit),
        (b"\0\0\0\x18ftypmp42".into(), Foreign::Video),
        (b"RIFF\0\0\0\x01AVI LIST".into(), Foreign::Video),
        (b"\0\0\0\x18ftypheic".into(), Foreign::Picture),
        (b"\x89PNG\r\n\x1A\n".into(), Foreign::Picture),
        (b"%PDF-1.7\n".into(), Foreign::Pdf),
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1".into(), Foreign::Spreadsheet),
        (zip_of("xl/workbook.xml"), Foreign::Spreadsheet),
        (zip_of("log.csv\ntime,x,z\n0,0,0\n"), Foreign::Archive),
        (b"\x1F\x8B\x08\0".into(), Foreign::Archive),
        (b"PAR1".into(), Foreign::Parquet),
        (MARKERS.into(), Foreign::MotecMarkers),
        (b"<TrainingCenterDatabase>".into(), Foreign::Tcx),
    ] {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<_> = (0..300_000).map(|_| random.u8(..)).collect();
        for rest in [&[][..], &noise] {
            let file = [&start, rest].concat();
            let outcome = source::read_from(&file[..], &Context::default(), &mut EachItem(|_: Item<'_>| {}));
            let is_named = matches!(outcome, Err(Error::Input(InputError::Foreign(found))) if found == kind);
            assert!(is_named, "{kind:?}: {outcome:?}");
        }
    }
}

#[test]
fn the_message_says_what_to_export_and_a_log_is_read_under_any_name() {
    let work = Work::new().with_nmea();
    work.write("old.DRK", [7; 500]).fails("record old.DRK", 1, "export it from Race Studio as CSV");
    work.write("alone.ldx", MARKERS).fails("record alone.ldx", 1, "record the .ld of the same name");
    assert!(!work.write("ride", FIT).attempt("record ride").err.contains("--columns"));
    work.copy_in(&work.path("log.nmea"), "log.drk").run("record log.drk");
    assert_eq!(work.times("Telemetry").len(), 3);
}

#[test]
fn in_a_folder_they_are_passed_over_by_name() {
    let work = Work::new().with_nmea();
    work.write("day/ride.fit", FIT).write("day/times.xlsx", zip_of("xl/workbook.xml"));
    let said = work.copy_in(&work.path("log.nmea"), "day/log.nmea").run("record day").err;
    assert!(said.contains("ride.fit: it is a FIT file") && said.contains("times.xlsx: it is a spreadsheet"), "{said}");
    assert_eq!(work.times("Telemetry").len(), 3);
}
