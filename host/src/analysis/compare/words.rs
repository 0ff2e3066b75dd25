//! A comparison as text.

use std::fmt;

use super::corners::{Corner, Loss};
use super::{Comparison, POOR};

/// Each lap's final gap, and the places that cost it the most.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for note in &self.laps[0].notes {
            writeln!(f, "{note}")?;
        }
        for (index, lap) in self.laps.iter().enumerate().skip(1) {
            writeln!(f, "{}", lap.verdict)?;
            for note in &lap.notes {
                writeln!(f, "  {note}")?;
            }
            if lap.doubt <= POOR {
                self.write_corners(f, index)?;
            }
        }
        if let Some(session) = &self.session {
            writeln!(f, "{}", session.words.join("\n  "))?;
        }
        Ok(())
    }
}

impl Comparison {
    fn write_corners(&self, f: &mut fmt::Formatter<'_>, lap: usize) -> fmt::Result {
        let losses = &self.laps[lap].losses;
        for Loss { corner, seconds, uncertainty, cause } in losses {
            let Corner { name, from, to, .. } = &self.corners[*corner];
            writeln!(f, "  {seconds:.3} ± {uncertainty:.3} s  {name}, {from:.0} to {to:.0} m: {cause}")?;
        }
        if losses.is_empty() {
            writeln!(f, "  No corner loses more than its uncertainty.")?;
        }
        let gains = self.corners.iter().filter_map(|corner| Some((corner.gain(lap)?, &corner.name)));
        if let Some(([gain, uncertainty], name)) = gains.max_by(|([a, _], _), ([b, _], _)| a.total_cmp(b)) {
            writeln!(f, "  It gains the most in {name}: {gain:.3} ± {uncertainty:.3} s.")?;
        }
        Ok(())
    }
}
