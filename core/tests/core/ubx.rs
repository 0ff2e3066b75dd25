//! UBX beside NMEA, as receivers and cables deliver it, and the messages that ask for it.

use lapgate_core::nmea::{self, Parser};
use lapgate_core::receiver::{Heard, Receiver, Report};
use lapgate_core::ubx::{self, Generation, SetupError};
use lapgate_core::{Quality, Vector, csv};

use crate::nmea::{rmc, sentence};

/// Noon on 1 June 2024, in milliseconds.
const NOON: i64 = 1_717_243_200_000;

fn frame(message: [u8; 2], payload: &[u8]) -> Vec<u8> {
    let summed = [&message, &(payload.len() as u16).to_le_bytes(), payload].concat();
    [&ubx::SYNC[..], &summed, &ubx::checksum(&summed)].concat()
}

/// A fix so many milliseconds after noon, with some bytes of its payload changed.
fn payload(millis: i32, changes: &[(usize, &[u8])]) -> [u8; 92] {
    let mut payload = [0; 92];
    let fields: [(usize, &[u8]); 9] = [
        (4, &[0xE8, 0x07, 6, 1, 12, 0, (millis / 1000) as u8, 0x37]),
        (16, &(millis % 1000 * 1_000_000).to_le_bytes()),
        (20, &[3, 1, 0, 14]),
        (24, &(-1_512_090_535_i32).to_le_bytes()),
        (28, &(-338_520_575_i32).to_le_bytes()),
        (36, &(-12_345_i32).to_le_bytes()),
        (40, &1234_i32.to_le_bytes()),
        (60, &27_778_i32.to_le_bytes()),
        (64, &8_440_051_i32.to_le_bytes()),
    ];
    for (place, bytes) in fields.iter().chain(changes) {
        payload[*place..][..bytes.len()].copy_from_slice(bytes);
    }
    payload
}

fn pvt(millis: i32) -> Vec<u8> {
    frame(ubx::NAV_PVT, &payload(millis, &[]))
}

fn clock(millis: i32) -> String {
    format!("1200{:02}.{:02}", millis / 1000, millis % 1000 / 10)
}

fn minimum(millis: i32) -> Vec<u8> {
    rmc(&clock(millis), "10", "20", "010624").into_bytes()
}

fn detail(millis: i32) -> Vec<u8> {
    sentence(&format!("GNGGA,{},3351.12345,S,15112.54321,W,1,12,0.8,5,M,,M,,", clock(millis))).into_bytes()
}

/// What is heard and the count of damage, which must not depend on how the bytes are cut.
fn hear(bytes: &[u8]) -> (Vec<Heard>, u32) {
    let [whole, bytewise, in_pieces] = [usize::MAX, 1, 37].map(|size| {
        let mut receiver = Receiver::new();
        let mut heard = Vec::new();
        for mut chunk in bytes.chunks(size) {
            heard.extend(std::iter::from_fn(|| receiver.hear(&mut chunk)));
        }
        heard.extend(receiver.finish().map(Heard::Fix));
        (heard, receiver.damaged())
    });
    assert_eq!(whole, bytewise);
    assert_eq!(whole, in_pieces);
    whole
}

fn reports(bytes: &[u8]) -> Vec<Report> {
    let fix = |heard| if let Heard::Fix(report) = heard { Some(report) } else { None };
    hear(bytes).0.into_iter().filter_map(fix).collect()
}

fn times(bytes: &[u8]) -> Vec<i64> {
    reports(bytes).iter().map(|report| report.time.micros() / 1000 - NOON).collect()
}

fn changed(changes: &[(usize, &[u8])]) -> Option<Report> {
    reports(&frame(ubx::NAV_PVT, &payload(0, changes))).pop()
}

fn cells(report: &Report) -> String {
    let mut buffer = [0; 512];
    String::from_utf8(csv::format_cells(report.values(Vector::ZERO), &mut buffer).unwrap().to_vec()).unwrap()
}

fn has_accuracy(report: &Report) -> bool {
    matches!(report.detail, nmea::Detail::Ubx { accuracy: Some(_), .. })
}

#[test]
fn a_solution_becomes_exact_cells() {
    let report = reports(&pvt(1500))[0];
    assert_eq!(report.time.micros(), (NOON + 1500) * 1000);
    assert_eq!(report.channels()[8].name, "ACCURACY");
    assert_eq!(
        cells(&report).trim_end_matches([',', '\r', '\n']),
        "0.00000,-12.34500,0.00000,-33.85205750,-151.20905350,100.00080,84.40100,14.00000,1.23400"
    );
    assert!((report.metres_per_second().unwrap() - 27.778).abs() < 0.0003);
    assert_eq!(reports(&frame(ubx::NAV_PVT, &payload(1500, &[])[..84])), [report]);
}

#[test]
fn the_fraction_of_a_second_has_a_sign_and_is_rounded() {
    let micros = |changes: &[(usize, &[u8])]| changed(changes).unwrap().time.micros() - NOON * 1000;
    assert_eq!(micros(&[(16, &(-456_994_i32).to_le_bytes())]), -457);
    assert_eq!(micros(&[(16, &749_542_955_i32.to_le_bytes())]), 749_543);
    assert_eq!(micros(&[(7, &[2, 0]), (16, &(-1000_i32).to_le_bytes())]), 43_200_000_000 - 1);
}

#[test]
fn without_a_usable_place_and_time_there_is_no_fix() {
    let spoilt: [(usize, &[u8]); 13] = [
        (4, &[0, 0]),
        (4, &[0xFF, 0xFF]),
        (6, &[13]),
        (7, &[0]),
        (8, &[24]),
        (11, &[1]),
        (11, &[2]),
        (16, &i32::MAX.to_le_bytes()),
        (20, &[0]),
        (20, &[5]),
        (21, &[2]),
        (24, &[0; 8]),
        (28, &900_000_001_i32.to_le_bytes()),
    ];
    for change in spoilt {
        assert_eq!(changed(&[change]), None, "{change:?}");
    }
    let nonsense = changed(&[(60, &i32::MAX.to_le_bytes()), (64, &i32::MAX.to_le_bytes())]).unwrap();
    assert_eq!([nonsense.speed, nonsense.course], [None, None]);
}

#[test]
fn the_type_the_satellites_and_the_accuracy_give_the_quality() {
    let cases: [(usize, &[u8], Quality); 7] = [
        (20, &[1], Quality::Estimated),
        (20, &[2], Quality::Poor),
        (20, &[4], Quality::Good),
        (23, &[3], Quality::Poor),
        (40, &24_999_i32.to_le_bytes(), Quality::Good),
        (40, &25_001_i32.to_le_bytes(), Quality::Poor),
        (40, &[0xFF; 4], Quality::Poor),
    ];
    for (place, bytes, quality) in cases {
        assert_eq!(changed(&[(place, bytes)]).unwrap().sample(Vector::ZERO).quality, quality, "{place} {bytes:?}");
    }
}

#[test]
fn a_moment_in_both_protocols_is_one_fix_in_any_order() {
    type Part = fn(i32) -> Vec<u8>;
    let orders: [(&[Part], usize); 6] = [
        (&[pvt, minimum, detail], 0),
        (&[pvt, detail, minimum], 0),
        (&[pvt, detail], 0),
        (&[minimum, pvt, detail], 2),
        (&[minimum, detail, pvt], 2),
        (&[detail, pvt], 2),
    ];
    for (index, (order, from_nmea)) in orders.into_iter().enumerate() {
        // At 8 Hz, NMEA's hundredths are not the whole time.
        let log: Vec<_> = (0..20).flat_map(|step| order.iter().flat_map(move |part| part(step * 125))).collect();
        let reports = reports(&log);
        assert_eq!(reports.len(), 20, "order {index}");
        assert!(reports[from_nmea..].iter().all(has_accuracy), "order {index}");
        assert!(reports[1..].iter().all(|report| report.channels() == ubx::CHANNELS));
    }
}

#[test]
fn sentences_give_the_moments_that_have_no_solution() {
    let log = [minimum(0), pvt(100), minimum(100), minimum(200), pvt(300), minimum(300), minimum(400)].concat();
    assert_eq!(times(&log), [0, 100, 200, 300, 400]);
    let last_channels: Vec<_> = reports(&log).iter().map(|report| report.channels()[8].name).collect();
    assert_eq!(last_channels, ["HDOP", "ACCURACY", "ACCURACY", "ACCURACY", "ACCURACY"]);
    assert!(cells(&reports(&log)[4]).contains("NaN"));
    assert_eq!(times(&[pvt(0), detail(100), detail(200)].concat()), [0, 100, 200]);
}

#[test]
fn bytes_in_a_frame_open_no_sentence_and_no_command() {
    let tempting = [b"#stop\n".to_vec(), minimum(900), b"\xB5\x62\x01$#".to_vec()].concat().repeat(40);
    let log = [frame([2, 0x15], &tempting), minimum(0), frame(ubx::NAV_PVT, &payload(100, &[(0, b"$#$#")]))].concat();
    assert_eq!(times(&log), [0, 100]);
    assert!(matches!(hear(&log), (heard, 0) if heard.len() == 2));
}

#[test]
fn a_hash_outside_a_frame_is_heard_at_once_and_ends_a_sentence() {
    let mut receiver = Receiver::new();
    let mut bytes = &b"$GNRMC,12#stop"[..];
    assert_eq!(receiver.hear(&mut bytes), Some(Heard::Hash));
    assert_eq!(bytes, b"stop");
    assert_eq!(receiver.damaged(), 1);
    assert_eq!(hear(b"\xB5#\xB5\x62#").0, [Heard::Hash; 2]);
}

#[test]
fn a_false_header_swallows_nothing() {
    let headers: [&[u8]; 7] = [
        b"\xB5",
        b"\xB5\x62",
        b"\xB5\x62\x01",
        b"\xB5\x62\r\n",
        b"\xB5\x62\x01\x07\x5C",
        b"\xB5\x62\x01\x07\x00\x01",
        b"\xB5\x62\x77\x01\x10\x00",
    ];
    for header in headers {
        assert_eq!(times(&[header, &minimum(0), header, &pvt(100)].concat()), [0, 100], "{header:?}");
    }
}

#[test]
fn a_frame_cut_anywhere_costs_no_other_solution() {
    for whole in [pvt(100), frame([2, 0x15], &[7; 300])] {
        for len in 0..whole.len() {
            let log = [&pvt(0), &whole[..len], &pvt(200), &pvt(300)].concat();
            assert_eq!(times(&log), [0, 200, 300], "{len}");
            assert!(hear(&log).1 == 1 || !(6..=300).contains(&len), "{len}");
        }
    }
}

#[test]
fn a_flipped_bit_costs_only_its_own_solution() {
    for bit in 0..800 {
        let mut spoilt = pvt(100);
        spoilt[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(times(&[pvt(0), spoilt, pvt(200)].concat()), [0, 200], "{bit}");
    }
}

#[test]
fn sentences_are_heard_again_where_a_cut_frame_would_have_ended() {
    let log = [b"\xB5\x62\x0A\x04\x60\x00".to_vec(), minimum(0), minimum(100), minimum(200)].concat();
    assert_eq!(times(&log), [200]);
}

#[test]
fn nmea_with_noise_reads_as_it_does_alone() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut log: Vec<_> = (0..3000).flat_map(|step| [minimum(step * 10), detail(step * 10)].concat()).collect();
    for _ in 0..3000 {
        let place = random.usize(..log.len());
        log[place] = random.choice([0xB5, b' ', 0xFF, b'$', b'b']).unwrap();
    }
    let mut parser = Parser::new();
    let mut bytes = &log[..];
    let mut alone: Vec<_> = std::iter::from_fn(|| parser.read(&mut bytes)).collect();
    alone.extend(parser.finish());
    assert!(alone.len() > 1500 && reports(&log) == alone);
}

fn hex(generation: Generation) -> Vec<String> {
    let messages = ubx::setup(generation, 10, 115_200).unwrap();
    messages.map(|message| message.iter().map(|byte| format!("{byte:02x}")).collect()).collect()
}

/// The bytes are those that pyubx2 1.4.0 makes for the same settings.
#[test]
fn each_generation_gets_its_messages_with_the_port_last() {
    let output = "b562060103000107011351";
    let model = &format!("b56206242400010004{}5370", "00".repeat(33));
    let rate = "b562060806006400010001007a12";
    let port = "b5620600140001000000c008000000c201000300010000000000aa52";
    let new_output = "b562068a1800000100000100741001020074100007009120012100112004c4ab";
    let new_rate = "b562068a100000010000010021306400020021300100ab2d";
    let new_port = "b562068a0c00000100000100524000c20100f3a5";
    assert_eq!(hex(Generation::M8), [output, model, rate, port]);
    assert_eq!(hex(Generation::M9), [new_output, new_rate, new_port]);
    assert_eq!(hex(Generation::M10), [new_output, new_rate, new_port]);
    assert_eq!(hex(Generation::Unknown), [output, model, rate, new_output, new_rate, port, new_port]);
}

#[test]
fn a_setup_that_cannot_work_is_refused() {
    let refusal = |hertz, baud| ubx::setup(Generation::M9, hertz, baud).err();
    assert_eq!(refusal(0, 9600), Some(SetupError::Rate));
    assert_eq!(refusal(26, 115_200), Some(SetupError::Rate));
    assert_eq!(refusal(10, 115_000), Some(SetupError::Baud));
    assert_eq!(refusal(10, 9600), Some(SetupError::TooSlow));
    assert_eq!(refusal(9, 9600), None);
    assert_eq!(refusal(25, 38_400), None);
}
