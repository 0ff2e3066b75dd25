//! Counts the rows that cannot be read, and tells a damaged file from one that is wrong throughout.

use std::mem::discriminant;

use crate::error::{Error, InputError, Result};
use crate::text;

pub struct Damage {
    /// What a row is called.
    noun: &'static str,
    sound: u64,
    /// The first fault of each kind, and how many rows had that kind.
    faults: Vec<(Error, u64)>,
}

impl Damage {
    pub fn new(noun: &'static str) -> Self {
        Self { noun, sound: 0, faults: Vec::new() }
    }

    #[inline]
    pub fn count_sound(&mut self) {
        self.sound += 1;
    }

    /// Counts a row as skipped. A fault of the whole file comes back.
    pub fn skip(&mut self, fault: Error) -> Result<()> {
        let kind = match fault.cause() {
            Error::Input(InputError::NoTimeUnit) => return Err(fault),
            Error::Input(cause) => discriminant(cause),
            _ => return Err(fault),
        };
        let is_alike = |first: &Error| matches!(first.cause(), Error::Input(cause) if discriminant(cause) == kind);
        match self.faults.iter_mut().find(|(first, _)| is_alike(first)) {
            Some((_, count)) => *count += 1,
            None => self.faults.push((fault, 1)),
        }
        Ok(())
    }

    /// Says what was skipped, or refuses the file with its commonest fault.
    pub fn report(self) -> Result<()> {
        let mut faults = self.faults;
        faults.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        // A receiver may well write text for a position for longer than it then has a fix.
        let is_wrong_throughout = faults.first().is_some_and(|(first, count)| match first.cause() {
            Error::Input(InputError::NotANumber(_)) => self.sound == 0,
            _ => *count > self.sound,
        });
        if is_wrong_throughout {
            return Err(faults.swap_remove(0).0);
        }
        for (first, count) in faults {
            log::warn!("skipped {}; the first: {first}", text::counted(count, self.noun));
        }
        Ok(())
    }
}
