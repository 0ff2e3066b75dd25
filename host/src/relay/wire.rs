//! The events' names, and an event as socket.io writes it.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;

pub const USERS: &str = "/users";
pub const CONTROLLERS: &str = "/controllers";

pub const USER_JOINED: &str = "userJoined";
pub const USER_LEFT: &str = "userLeft";
pub const CARS: &str = "carsInfo";
pub const STAGES: &str = "stagesInfo";
pub const LEVEL: &str = "loadLevel";
pub const WAYPOINTS: &str = "waypointsGathered";
pub const UPDATE: &str = "stageUpdate";
pub const START: &str = "eventStart";
pub const OVER: &str = "eventOver";
pub const GHOST_SENT: &str = "replayUpdated";
pub const GHOST_RECEIVED: &str = "replayReceived";

/// lapgate's own: the name and the gates of a track that is not the game's.
pub const TRACK: &str = "trackInfo";
/// lapgate's own: the relay tells an uplink how many of its events it need not keep.
pub const SETTLED: &str = "settled";
/// lapgate's own: an uplink's driver has gone, which a broken connection does not show.
pub const LEAVING: &str = "leaving";
/// lapgate's own: the relay tells an uplink whose its key is.
pub const SEATED: &str = "seated";
/// lapgate's own: a newer connection has the driver's key, and this one must not come back.
pub const REPLACED: &str = "replaced";

/// lapgate's own: a part of a lap that an uplink has timed, and the relay's receipt for it.
pub const LAP_PART: &str = "lapPart";
pub const LAP_TAKEN: &str = "lapTaken";
/// A relay that takes such laps says so in this header, as a connection opens.
pub const TAKES_LAPS: &str = "lapgate-takes-laps";

/// What an observer may ask, and the answer to a command that wants no acknowledgement.
pub const GET_USERS: &str = "getUsers";
pub const COMMAND: &str = "command";
pub const COMMAND_RESULT: &str = "commandResult";

/// What the game has, and what describes the stage that it has loaded.
pub const CATALOGUES: [&str; 2] = [CARS, STAGES];
pub const STAGE: [&str; 3] = [LEVEL, TRACK, WAYPOINTS];
/// Events whose latest one still holds, in the order in which a newcomer is told them.
pub const STANDING: [&str; 5] = [CARS, STAGES, LEVEL, TRACK, WAYPOINTS];
/// The other events that observers get.
pub const PASSING: [&str; 3] = [UPDATE, START, OVER];
/// What the mod obeys.
pub const COMMANDS: [&str; 3] = ["multiplayerChangeMap", "multiplayerChangeRally", "multiplayerLoadMap"];

/// `["name", data]`, with the data's bytes untouched.
#[derive(Debug)]
pub struct Event<'a> {
    pub name: Cow<'a, str>,
    pub data: Option<&'a RawValue>,
}

impl<'de> Deserialize<'de> for Event<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Array;

        impl<'de> Visitor<'de> for Array {
            type Value = Event<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an event's name and data")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Event<'de>, A::Error> {
                let name = items.next_element()?.ok_or(A::Error::missing_field("name"))?;
                let data = items.next_element()?;
                while items.next_element::<IgnoredAny>()?.is_some() {}
                Ok(Event { name, data })
            }
        }

        deserializer.deserialize_seq(Array)
    }
}

/// What observers get: a driver's data with the driver's id.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct FromUser<'a> {
    #[serde(borrow)]
    pub user: Cow<'a, str>,
    /// lapgate's own, where a driver has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Cow<'a, str>>,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub data: Option<&'a RawValue>,
}

/// What a client says as it connects.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Greeting {
    #[serde(alias = "token", skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Counts only where no key says who the driver is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// An uplink's own id, and the number of the first event that it will send.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<(u32, i64)>,
    /// Whether commands would go no further than the client.
    #[serde(rename = "refusesCommands")]
    pub refuses_commands: bool,
    /// Whether the client times its own laps and sends them, so that the relay records no updates of its.
    #[serde(rename = "sendsLaps")]
    pub sends_laps: bool,
}

/// The latest of each [`STANDING`] event.
#[derive(Clone, Debug, Default)]
pub struct Standing([Option<Box<RawValue>>; STANDING.len()]);

impl Standing {
    pub fn note(&mut self, name: &str, data: Option<&RawValue>) {
        let Some(index) = STANDING.iter().position(|standing| *standing == name) else { return };
        // Another level has other waypoints.
        if name == LEVEL && self.0[index].as_deref().map(RawValue::get) != data.map(RawValue::get) {
            self.0[index..].fill(None);
        }
        self.0[index] = data.map(ToOwned::to_owned);
    }

    /// The reference observer throws on an empty list of waypoints.
    pub fn events(&self) -> impl Iterator<Item = (&'static str, &RawValue)> {
        let events = STANDING.into_iter().zip(&self.0).filter_map(|(name, data)| Some((name, data.as_deref()?)));
        events.filter(|(name, data)| *name != WAYPOINTS || data.get() != "[]")
    }
}

/// Any plain data as JSON.
pub fn raw(data: &impl serde::Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(data).expect("plain data is JSON")
}
