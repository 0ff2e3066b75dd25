//! Fails the build unless every time, event and error has `defmt::Format`. A test on the host could not link it.

use crate::{channel, csv, delta, lap, recorder, stream, timer, track};

#[allow(dead_code)]
const fn has_format<T: defmt::Format>() {}

const _TIMES: () = {
    has_format::<crate::Instant>();
    has_format::<crate::Duration>();
    has_format::<crate::DurationText>();
    has_format::<delta::Gap>();
    has_format::<lap::Splits<8>>();
};

const _EVENTS: () = {
    has_format::<timer::Event<'_, 8>>();
    has_format::<timer::Split>();
    has_format::<crate::Signal>();
    has_format::<crate::Summary<8>>();
    has_format::<lap::Outcome>();
    has_format::<csv::Marker>();
    has_format::<recorder::Stored>();
    has_format::<stream::Mark>();
};

const _ERRORS: () = {
    has_format::<channel::Error<'_>>();
    has_format::<delta::Stale>();
    has_format::<lap::Fault>();
    has_format::<recorder::Error<stream::Error<stream::QueueError>>>();
    has_format::<track::Error>();
};
