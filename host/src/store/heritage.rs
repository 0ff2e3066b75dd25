//! What a lap takes over from the older laps of the same drive whose place it takes.

use std::collections::HashSet;

use lapgate_core::lap::Fault;

use super::{Lap, Metadata};
use crate::model::Reason;

/// Where two laps have come to one id, it stays with the lap that first had it, or else with the earlier.
pub fn settle_claims(laps: &mut [Metadata]) {
    let (owners, heirs): (Vec<_>, Vec<_>) = laps.iter_mut().partition(|lap| lap.id == lap.own_id());
    let mut taken: HashSet<_> = owners.iter().map(|lap| lap.id).collect();
    for heir in heirs {
        if !taken.insert(heir.id) {
            heir.id = heir.own_id();
        }
    }
}

/// Gives a lap the id, and so the rulings, of the older lap whose middle it holds.
///
/// `older` are the laps that it overlaps, on its own clock.
pub fn inherit(lap: &mut Metadata, older: &[&Lap]) {
    let span = lap.span();
    let is_forebear = |old: &&&Lap| old.id() == lap.id || span.holds(old.metadata.span().middle());
    let claim = |old: &&&Lap| {
        let are_both_finished = lap.completed && old.metadata.completed;
        (old.id() == lap.id, are_both_finished, !old.rulings.is_empty(), old.result.is_attempt())
    };
    let forebear = older.iter().filter(is_forebear).max_by_key(claim);
    let is_retimed = |old: &Lap| old.metadata.gates != lap.gates;

    if let Some(old) = older.iter().find(|old| is_retimed(old)) {
        lap.session = old.metadata.session;
    }
    let Some(old) = forebear else { return };
    // A lap that a crash or a growing log cut short gives way as if it had never been there.
    let was_whole = old.metadata.completed || span.is_like(old.metadata.span());
    if is_retimed(old) || old.id() == lap.id || was_whole || !old.rulings.is_empty() {
        lap.id = old.id();
        lap.session = old.metadata.session;
    }

    // The rows do not show that a signal spoke against the lap.
    let signalled = Reason::Timer(Fault::Signalled);
    let mut result = lap.result();
    if old.metadata.result().verdict.reason() == Some(&signalled) && result.verdict.reason() != Some(&signalled) {
        result.void(signalled);
        lap.set_result(&result);
    }
}
