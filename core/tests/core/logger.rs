//! The whole logger, with a card in memory.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use lapgate_core::geo::{Course, CourseGate, LatLon, Projection};
use lapgate_core::logger::{Errand, Logger, News};
use lapgate_core::stream::{Queue, checksum};
use lapgate_core::{Channel, Duration, Instant, Vector};

const RADIUS: f32 = 100.0;
const STRAIGHT: f32 = 200.0;
const LENGTH: f32 = 2.0 * STRAIGHT + TAU * RADIUS;
const SENSORS: [Channel<'static>; 2] = [Channel::new("RPM", "rpm"), Channel::new("WATER", "C")];
const STEP_MILLIS: i64 = 100;

type Card = BTreeMap<String, Vec<u8>>;

struct Car {
    logger: Logger<'static, &'static Queue<8192>, 2>,
    queue: &'static Queue<8192>,
    card: Card,
    stream: Vec<u8>,
    news: Vec<String>,
    laps: Vec<f64>,
    millis: i64,
    metres: f32,
    /// From the first oval to the one that the car is on.
    venue: Vector,
}

fn map() -> Projection {
    Projection::new(LatLon::from_degrees(47.0, 14.0).unwrap())
}

/// An oval, driven northwards from the origin and clockwise.
fn on_oval(metres: f32) -> (Vector, f32) {
    let half = metres.rem_euclid(LENGTH / 2.0);
    let turned = ((half - STRAIGHT).max(0.0) / RADIUS).to_degrees();
    let position = Vector::new(RADIUS, half.min(STRAIGHT)) + Vector::towards(turned - 90.0) * RADIUS;
    let is_way_back = metres.rem_euclid(LENGTH) >= LENGTH / 2.0;
    if is_way_back { (Vector::new(2.0 * RADIUS, STRAIGHT) - position, turned + 180.0) } else { (position, turned) }
}

fn track_line(name: &str, start: Vector) -> Vec<u8> {
    let (lat, lon) = map().unproject(start).unwrap().parts();
    let gates = [CourseGate(lat, lon, 0, 30_000)].into_iter().collect();
    let text = Course::<8> { name: name.try_into().unwrap(), gates, ..Course::NONE }.to_string();
    format!("#{text}*{:08X}\r\n", checksum(0, text.as_bytes())).into_bytes()
}

fn sealed(body: &str) -> String {
    format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte))
}

impl Car {
    fn with(card: Card) -> Self {
        let queue = &*Box::leak(Box::new(Queue::new()));
        let mut car = Self {
            logger: Logger::new(queue, &[]),
            queue,
            card,
            stream: Vec::new(),
            news: Vec::new(),
            laps: Vec::new(),
            millis: 0,
            metres: 0.0,
            venue: Vector::ZERO,
        };
        car.serve();
        car
    }

    fn now(&self) -> Instant {
        Instant::from_millis(self.millis)
    }

    fn sentence(&self, speed: f32) -> String {
        let (position, heading) = on_oval(self.metres);
        let (lat, lon) = map().unproject(position + self.venue).unwrap().degrees();
        let angle = |degrees: f64| degrees.trunc() * 100.0 + degrees.fract() * 60.0;
        let clock = 120_000.0 + (self.millis / 60_000 * 100) as f64 + (self.millis % 60_000) as f64 / 1e3;
        let knots = speed * 3.6 / 1.852;
        let body =
            format!("GPRMC,{clock:.2},A,{:.6},N,0{:.6},E,{knots:.3},{heading:.2},010626,,,A", angle(lat), angle(lon));
        sealed(&body)
    }

    fn step(&mut self, speed: f32) {
        self.logger.receive(self.now(), self.sentence(speed).as_bytes());
        self.serve();
        self.millis += STEP_MILLIS;
        self.metres += speed * STEP_MILLIS as f32 / 1e3;
    }

    fn drive(&mut self, laps: f32, speed: f32) -> &mut Self {
        let end = self.metres + laps * LENGTH;
        while self.metres < end {
            self.step(speed);
        }
        self
    }

    fn serve(&mut self) {
        while let Some(errand) = self.logger.errand() {
            match errand {
                Errand::Read(name) => {
                    let file = self.card.get(name.as_str()).cloned().unwrap_or_default();
                    file.chunks(50).for_each(|bytes| self.logger.feed(bytes));
                }
                Errand::Append(name) => {
                    let mut buffer = [0; 50];
                    while let count @ 1.. = self.logger.drain(&mut buffer) {
                        self.card.entry(name.to_string()).or_default().extend(&buffer[..count]);
                    }
                }
            }
            self.logger.done();
        }
        assert!(!self.logger.is_busy());
        self.stream.extend(self.queue.pop(&mut [0; 8192]));
        while let Some(news) = self.logger.news() {
            match news {
                News::Lap(lap) => self.laps.push(lap.time.secs_f64()),
                News::Gap(_) | News::Split { .. } => {}
                news => self.news.push(format!("{news:?}")),
            }
        }
    }

    fn track(&self) -> Option<&str> {
        self.logger.status(self.now()).track
    }

    fn gap(&self) -> f64 {
        self.logger.status(self.now()).gap.unwrap().to_best.secs_f64()
    }

    fn assert_laps(&self, count: usize, speed: f32) {
        assert_eq!(self.laps.len(), count, "{:?}", self.news);
        assert!(self.laps.iter().all(|time| (time - f64::from(LENGTH / speed)).abs() < 0.005), "{:?}", self.laps);
    }

    fn rows(&self) -> usize {
        self.stream
            .split(|&byte| byte == b'\n')
            .filter(|line| line.first().is_some_and(|&byte| byte < b'A' && byte != b'#'))
            .count()
    }
}

fn tracks(lines: &[Vec<u8>]) -> Card {
    Card::from([("TRACK.TXT".into(), lines.concat())])
}

#[test]
fn without_a_track_it_loses_one_lap_to_finding_the_circuit() {
    let mut car = Car::with(Card::new());
    car.drive(3.3, 25.0).assert_laps(2, 25.0);
    assert!(car.track().unwrap().starts_with("Circuit at 47.00"));
}

#[test]
fn a_circuit_is_found_after_a_long_way_there() {
    let mut car = Car::with(Card::new());
    for _ in 0..20_000 {
        car.step(25.0);
        car.metres = 0.0;
        car.venue.z += 2.5;
    }
    assert_eq!(car.track(), None);
    assert!(!car.drive(6.0, 25.0).laps.is_empty());
}

#[test]
fn after_a_power_cycle_the_delta_is_against_the_best_lap_on_the_card() {
    let mut first = Car::with(Card::new());
    first.drive(3.0, 24.0).drive(2.3, 25.0).drive(1.5, 23.0);
    let best = first.logger.status(first.now()).best.unwrap();
    assert!((best.secs_f64() - f64::from(LENGTH / 25.0)).abs() < 0.005);

    let mut second = Car::with(first.card.clone());
    assert_eq!(second.news[1], format!("{:?}", News::Best(best)));
    second.drive(0.5, 20.0);
    let elapsed = second.logger.status(second.now()).lap_time.unwrap().secs_f64() - 0.1;
    assert!((second.gap() - 0.2 * elapsed).abs() < 0.02, "{} after {elapsed}", second.gap());
    second.drive(2.0, 20.0);
    assert_eq!(second.card, first.card);
}

#[test]
fn a_best_lap_that_a_power_cut_tore_leaves_the_one_before() {
    let mut car = Car::with(tracks(&[track_line("Oval", Vector::new(0.0, 50.0))]));
    let before = car.drive(1.2, 24.0).logger.timer().bests().lap();
    let name = car.card.keys().find(|name| name.ends_with(".BST")).unwrap().clone();
    let kept = car.card[&name].len();
    car.drive(1.0, 26.0);
    for length in (kept..car.card[&name].len() - 2).step_by(97) {
        let mut card = car.card.clone();
        card.get_mut(&name).unwrap().truncate(length);
        let mut next = Car::with(card);
        assert_eq!(next.logger.timer().bests().lap(), before);
        let best = next.drive(1.2, 25.0).logger.timer().bests().lap();
        assert_eq!(Car::with(next.card).logger.timer().bests().lap(), best);
    }
}

#[test]
fn it_picks_the_track_that_it_is_at_and_follows_the_car_to_another() {
    let start = Vector::new(0.0, 50.0);
    let [near, far] = [5e3, 4e4].map(|metres| Vector::new(metres, 0.0));
    let lines = [track_line("Home", start), track_line("Away", start + far), track_line("Next door", start + near)];
    let mut car = Car::with(tracks(&[b"\xEF\xBB\xBF".to_vec(), lines.concat()]));
    car.drive(2.2, 25.0).assert_laps(2, 25.0);
    assert_eq!(car.track(), Some("Home"));

    car.venue = far;
    car.millis += 600_000;
    car.drive(2.0, 25.0).assert_laps(3, 25.0);
    assert_eq!(car.track(), Some("Away"));
}

#[test]
fn a_track_whose_start_is_never_crossed_gives_way() {
    let mut car = Car::with(tracks(&[
        track_line("Oval", Vector::new(0.0, 50.0)),
        track_line("Infield", Vector::new(100.0, 50.0)),
    ]));
    assert_eq!(car.drive(1.0, 25.0).track(), Some("Infield"));
    car.drive(3.2, 25.0).assert_laps(1, 25.0);
    assert_eq!(car.track(), Some("Oval"));
}

#[test]
fn the_button_sets_the_line_and_the_card_keeps_it() {
    let mut car = Car::with(tracks(&[track_line("Oval", Vector::new(0.0, 50.0))]));
    car.logger.set_line();
    car.drive(0.6, 25.0).logger.set_line();
    assert!(car.news.contains(&"NoDirection".into()));
    car.drive(1.02, 25.0).assert_laps(1, 25.0);
    assert_eq!(Car::with(car.card.clone()).track(), car.track());
}

#[test]
fn it_tells_the_time_only_once_it_has_a_date() {
    let mut car = Car::with(Card::new());
    for second in 0..3 {
        let body = format!("GPGGA,11595{second}.00,4700.000,N,01400.000,E,1,12,0.8,17.7,M,,M,,");
        car.logger.receive(car.now(), sealed(&body).as_bytes());
    }
    assert!(car.logger.status(car.now()).has_fix);
    assert_eq!(car.logger.utc(car.now()), None);

    car.step(25.0);
    assert_eq!(car.logger.utc(car.now()), Some(Instant::from_millis(1_780_315_200_000 + STEP_MILLIS)));
}

#[test]
fn a_comment_or_a_cut_command_costs_no_fix() {
    let mut car = Car::with(Card::new());
    for noise in ["#", "# note\n", "#tra", "#track 1 2\n", "##stop*00000000\n"] {
        car.logger.receive(car.now(), noise.as_bytes());
        car.step(25.0);
    }
    car.logger.stop();
    car.serve();
    assert_eq!(car.rows(), 5);
    assert_eq!(car.news, ["DamagedCommand", "DamagedCommand", "Stopped"]);
}

#[test]
fn a_sensor_on_a_wrong_crystal_makes_even_rows_and_moves_no_lap_time() {
    for crystal in [0.9999, 1.0001] {
        let mut car = Car::with(tracks(&[track_line("Oval", Vector::new(0.0, 50.0))]));
        let mut random = fastrand::Rng::with_seed(1);
        let board = |millis: i64| Instant::from_micros((millis as f64 * 1e3 * crystal) as i64 + 77_000_000);
        car.logger.set_sensors(&SENSORS);
        while car.metres < 3.2 * LENGTH {
            let delay = 5 * random.i64(4..16);
            for offset in (0..STEP_MILLIS).step_by(5) {
                let now = board(car.millis + offset);
                if offset == delay {
                    car.logger.receive(now, car.sentence(25.0).as_bytes());
                }
                car.logger.hold(1, &[80.0]);
                car.logger.sense(now, 0, &[9000.0]);
            }
            car.serve();
            car.millis += STEP_MILLIS;
            car.metres += 2.5;
        }
        car.assert_laps(3, 25.0);
        let gps_time = 1_780_315_200_000_000 + 1000 * car.millis;
        let lag = Duration::from_micros(gps_time - car.logger.timer().now().micros());
        assert!((0.02..0.03).contains(&lag.secs_f64()), "{lag}");
        assert!((car.rows() as i64 - car.millis / 5).abs() < 20, "{}", car.rows());
    }
}

#[test]
fn a_track_that_is_far_away_begins_no_recording() {
    let mut car = Car::with(tracks(&[track_line("Away", Vector::new(4e4, 0.0))]));
    assert_eq!(car.drive(0.1, 25.0).track(), None);
    assert!(!String::from_utf8(car.stream).unwrap().contains("Away"));
}
