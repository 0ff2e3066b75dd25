//! Asking work to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Asks a source or a relay to end, from another thread or a signal handler.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_requested: AtomicBool,
    parent: Option<Stop>,
}

impl Stop {
    /// Asks.
    pub fn request(&self) {
        self.0.is_requested.store(true, Ordering::Relaxed);
    }

    /// Whether somebody has.
    pub fn is_requested(&self) -> bool {
        self.0.is_requested.load(Ordering::Relaxed) || self.0.parent.as_ref().is_some_and(Self::is_requested)
    }

    /// A stop for one part of the work, which this one also ends.
    pub(crate) fn for_part(&self) -> Self {
        Self(Arc::new(State { is_requested: AtomicBool::new(false), parent: Some(self.clone()) }))
    }
}
