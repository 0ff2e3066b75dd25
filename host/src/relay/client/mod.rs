//! The relay's client, which works with any socket.io 4 server.

mod connection;
mod courier;
mod follower;
mod ledger;
mod observer;
mod publisher;
mod replay;
mod uplink;

pub(super) use self::follower::{Follower, Heard, Users};
pub use self::observer::{record, record_frames};
pub use self::publisher::Publisher;
pub use self::replay::replay;
pub use self::uplink::{Uplink, UplinkOptions};
