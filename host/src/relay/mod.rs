//! The socket.io relay for Art of Rally's championship mod, and its client.
//!
//! ```text
//! drivers ─ /users ─ hub ─ /controllers ─ observers
//!                     └─ seats: runs ─ timekeeper thread ─ lap folders, board
//! ```

mod address;
mod client;
mod keyring;
mod keys;
mod packet;
mod parcel;
mod server;
mod timing;
mod update;
mod wire;

use std::time::Duration;

pub use self::address::Address;
pub use self::client::{Publisher, Uplink, UplinkOptions, record, record_frames, replay};
pub use self::keyring::{KeySet, Keyring, Which};
pub use self::keys::Keys;
pub use self::parcel::record_parts;
pub use self::server::{Config, Mirror, Server};
pub(crate) use self::server::{DATA, DriveError, Plan, View, Visitor};
use crate::model::Stop;

/// The port that the mod connects to.
pub const PORT: u16 = 4593;
/// The most bytes in one event.
pub const MAX_EVENT: usize = 32 << 20;
/// How often a relay or a client hands over what has gathered, and looks whether it should stop.
const TICK: Duration = Duration::from_millis(50);

/// One thread serves all of a relay's or a client's sockets, which keeps their events in order.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

async fn stopped(stop: &Stop) {
    while !stop.is_requested() {
        tokio::time::sleep(TICK).await;
    }
}
