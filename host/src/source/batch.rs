//! What a source has told, with all that it borrowed, on its way to another thread.

use lapgate_core::csv::Fixed;

use super::{Item, Output};
use crate::Result;
use crate::held::Message;
use crate::model::{Line, Reading, Report, Subject, Timed, TimedOutput};

enum Entry {
    /// With the number of its values.
    Reading(Reading<'static>, usize),
    OtherItem(Box<Item<'static>>),
    Row {
        fixed: Fixed,
        values: usize,
        bytes: usize,
    },
    Begin(Box<Subject>),
    Running(Box<Report>),
    Ended(Box<Report>),
    Message(Box<Message>),
}

#[derive(Default)]
pub struct Batch {
    entries: Vec<Entry>,
    values: Vec<f64>,
    text: Vec<u8>,
}

impl Batch {
    #[inline]
    pub fn bytes(&self) -> usize {
        size_of_val(self.entries.as_slice()) + size_of_val(self.values.as_slice()) + self.text.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Takes over all that a later batch holds.
    pub fn append(&mut self, later: &mut Self) {
        if self.is_empty() {
            std::mem::swap(self, later);
        } else {
            self.entries.append(&mut later.entries);
            self.values.append(&mut later.values);
            self.text.append(&mut later.text);
        }
    }

    #[inline]
    pub fn push(&mut self, item: Item<'_>) {
        let other = |item| Entry::OtherItem(Box::new(item));
        self.entries.push(match item {
            Item::Reading(reading) => {
                self.values.extend_from_slice(reading.values);
                Entry::Reading(Reading { values: &[], ..*reading }, reading.values.len())
            }
            Item::Begin(description) => other(Item::Begin(description)),
            Item::Signal(time, signal) => other(Item::Signal(time, signal)),
            Item::Hint(hint) => other(Item::Hint(hint)),
            Item::Epoch(epoch) => other(Item::Epoch(epoch)),
        });
    }

    pub fn push_message(&mut self, message: Message) {
        self.entries.push(Entry::Message(Box::new(message)));
    }

    /// Tells it all again, and is empty unless that fails.
    pub fn drain(&mut self, out: &mut dyn Output) -> Result<()> {
        let mut all_values = self.values.as_slice();
        let mut all_text = self.text.as_slice();
        for entry in self.entries.drain(..) {
            match entry {
                Entry::Reading(reading, count) => {
                    let values = all_values.split_off(..count).unwrap_or_default();
                    out.take(Item::Reading(&Reading { values, ..reading }))
                }
                Entry::OtherItem(item) => out.take(*item),
                Entry::Row { fixed, values, bytes } => {
                    let values = all_values.split_off(..values).unwrap_or_default();
                    let text = all_text.split_off(..bytes).unwrap_or_default();
                    out.take_timed(Timed::Row(&Line { fixed, values, text }))
                }
                Entry::Begin(subject) => out.take_timed(Timed::Begin(&subject)),
                Entry::Running(report) => out.take_timed(Timed::Running(&report)),
                Entry::Ended(report) => out.take_timed(Timed::Ended(&report)),
                Entry::Message(message) => {
                    message.tell();
                    Ok(())
                }
            }?;
        }
        self.values.clear();
        self.text.clear();
        Ok(())
    }
}

impl TimedOutput for Batch {
    fn take_timed(&mut self, timed: Timed<'_>) -> Result<()> {
        self.entries.push(match timed {
            Timed::Row(line) => {
                self.values.extend_from_slice(line.values);
                self.text.extend_from_slice(line.text);
                Entry::Row { fixed: line.fixed, values: line.values.len(), bytes: line.text.len() }
            }
            Timed::Begin(subject) => Entry::Begin(Box::new(subject.clone())),
            Timed::Running(report) => Entry::Running(Box::new(report.clone())),
            Timed::Ended(report) => Entry::Ended(Box::new(report.clone())),
        });
        Ok(())
    }
}

impl Output for Batch {
    #[inline]
    fn take(&mut self, item: Item<'_>) -> Result<()> {
        self.push(item);
        Ok(())
    }
}
