//! A lap while it is being written: hidden files, which a recorder that was killed leaves for the next to find.
//!
//! `.lapgate-ID.rows` is the CSV. `.lapgate-ID.journal` has a line of metadata for each change in how the lap stands,
//! and its lock tells other recorders that the draft is alive.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use lapgate_core::csv::{self, Fixed};

use super::disk::{create_folder, folder_of, hide_if_ours, remove, sync_directory};
use super::syncer::Unsynced;
use super::{Metadata, turn};
use crate::model::row::FIXED;
use crate::model::{Channel, Row};

/// All of lapgate's hidden files begin with this.
pub const PREFIX: &str = ".lapgate-";
/// The system takes a large write for less a byte.
const BUFFER_BYTES: usize = 1 << 18;

pub struct Draft {
    stem: PathBuf,
    journal: File,
    rows: File,
    /// The length of the rows file, up to its last whole row.
    length: u64,
    buffer: Vec<u8>,
    buffered_rows: u64,
    count: u64,
    /// The fixed columns of the first and last rows, written or not.
    span: Option<(Fixed, Fixed)>,
    /// Whether the rows are nowhere else, so that all that is written must soon be synced.
    is_live: bool,
}

impl Draft {
    pub fn create(directory: &Path, channels: &[Channel]) -> io::Result<Self> {
        let stem = directory.join(format!("{PREFIX}{:016x}", fastrand::u64(..)));
        let mut header = Vec::new();
        csv::header(&channels.iter().map(Channel::borrowed).collect::<Vec<_>>(), |piece| {
            header.write_all(piece.as_bytes())
        })?;
        Self::create_at(stem, b"", header.as_slice())
    }

    /// For a live source, a power cut costs the draft no more than its last second.
    pub fn live_if(mut self, is_live: bool) -> Self {
        self.is_live = is_live;
        if is_live {
            Unsynced::Directory(folder_of(&self.stem).into()).sync_soon();
        }
        self.has_written(self.journal_path());
        self.has_written(self.rows_path());
        self
    }

    pub fn is_live(&self) -> bool {
        self.is_live
    }

    fn has_written(&self, file: PathBuf) {
        if self.is_live {
            Unsynced::File(file).sync_soon();
        }
    }

    /// Makes the folder too, where it has been moved away.
    fn create_at(stem: PathBuf, notes: &[u8], mut text: impl Read) -> io::Result<Self> {
        let create = |extension| {
            let path = stem.with_extension(extension);
            File::options().read(true).write(true).create_new(true).open(&path).inspect(|_| hide_if_ours(&path))
        };
        let mut open = || {
            create_folder(folder_of(&stem))?;
            let mut journal = create("journal")?;
            turn::show_alive(&journal);
            // Only now is the journal not empty, so nobody can take it for abandoned before it is locked.
            journal.write_all(&[b"\n", notes].concat())?;
            let mut rows = create("rows")?;
            let length = io::copy(&mut text, &mut rows)?;
            Ok(Self::of(stem.clone(), journal, rows, length))
        };
        open().inspect_err(|_| remove_all(&stem))
    }

    fn of(stem: PathBuf, journal: File, rows: File, length: u64) -> Self {
        Self { stem, journal, rows, length, buffer: Vec::new(), buffered_rows: 0, count: 0, span: None, is_live: false }
    }

    pub fn is_journal(name: &str) -> bool {
        name.starts_with(PREFIX) && name.ends_with(".journal")
    }

    /// Takes over a draft whose recorder is gone, up to its last whole row. One that holds no lap is removed.
    pub fn adopt(path: &Path) -> io::Result<Option<(Self, Metadata)>> {
        let open = |path: &Path| File::options().read(true).write(true).open(path);
        let stem = path.with_extension("");
        let Ok(journal) = open(path) else { return Ok(None) };
        let state = journal.metadata()?;
        let rows_path = stem.with_extension("rows");
        if (state.len() == 0 && turn::is_newborn(&state)) || !turn::take_if_abandoned(&journal, &[path, &rows_path]) {
            return Ok(None);
        }
        let mut noted: Option<Metadata> = None;
        for line in BufReader::new(&journal).split(b'\n') {
            noted = serde_json::from_slice(&line?).ok().or(noted);
        }
        let rows = match open(&rows_path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            rows => Some(rows?),
        };
        let Some((metadata, rows)) = noted.zip(rows) else {
            remove_all(&stem);
            return Ok(None);
        };

        let mut draft = Self::of(stem, journal, rows, 0);
        draft.measure(&metadata)?;
        if draft.count == 0 && !metadata.completed {
            draft.discard();
            return Ok(None);
        }
        Ok(Some((draft, metadata)))
    }

    fn measure(&mut self, metadata: &Metadata) -> io::Result<()> {
        let channels = metadata.headers.len().saturating_sub(FIXED);
        let mut rows = BufReader::new(self.rows.try_clone()?);
        let mut line = Vec::new();
        let mut row = Row::default();
        let mut header = Vec::new();
        rows.read_until(b'\n', &mut header)?;
        let has_units = rows.read_until(b'\n', &mut header)? > 0 && header.ends_with(b"\n");
        // A power cut may leave zeros, or nothing, where the header was.
        if !has_units || header.contains(&0) {
            self.buffer = format!("{}\n{}\n", metadata.headers.join(","), metadata.header_units.join(",")).into();
            return self.cut();
        }
        self.length = header.len() as u64;
        while rows.read_until(b'\n', &mut line)? > 0 && row.read(&line, channels) {
            self.reach(&row.fixed);
            self.length += line.len() as u64;
            self.count += 1;
            line.clear();
        }
        self.cut()
    }

    /// A row is lost only where the buffer is full and the disk refuses it.
    #[inline]
    pub fn push(&mut self, fixed: &Fixed, line: &[u8]) -> io::Result<()> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush()?;
        }
        self.buffer.extend_from_slice(line);
        self.buffered_rows += 1;
        self.reach(fixed);
        Ok(())
    }

    #[inline]
    fn reach(&mut self, fixed: &Fixed) {
        let (_, last) = self.span.get_or_insert((*fixed, *fixed));
        *last = *fixed;
    }

    /// Writes the buffered rows. If that fails they wait for the next try, and the file stays whole.
    pub fn flush(&mut self) -> io::Result<()> {
        if !self.journal_path().try_exists()? {
            self.return_home()?;
        }
        if self.buffer.is_empty() {
            return Ok(());
        }
        self.rows.write_all(&self.buffer).or_else(|error| self.cut().and(Err(error)))?;
        self.length += self.buffer.len() as u64;
        self.count += std::mem::take(&mut self.buffered_rows);
        self.buffer.clear();
        self.has_written(self.rows_path());
        Ok(())
    }

    /// The folder was moved or removed, so the files are made again in their old place from those that are open.
    fn return_home(&mut self) -> io::Result<()> {
        let mut notes = Vec::new();
        self.journal.rewind()?;
        self.journal.read_to_end(&mut notes)?;
        self.rows.rewind()?;
        let home = Self::create_at(self.stem.clone(), &notes, (&self.rows).take(self.length))?;
        home.sync_files()?;
        self.rows = home.rows;
        // Without its notes, the draft that was carried off is never recovered as a second lap.
        let carried_off = std::mem::replace(&mut self.journal, home.journal);
        carried_off.set_len(0)
    }

    fn cut(&mut self) -> io::Result<()> {
        self.rows.seek(SeekFrom::Start(self.length))?;
        self.rows.set_len(self.length)
    }

    pub fn note(&mut self, metadata: &Metadata) -> io::Result<()> {
        // The leading line feed parts this note from one that was torn.
        self.journal.write_all(format!("\n{}\n", serde_json::to_string(metadata)?).as_bytes())?;
        self.has_written(self.journal_path());
        Ok(())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        // A whole lap may wait long for its name.
        self.buffer.shrink_to_fit();
        self.rows.sync_data()
    }

    /// Makes a live draft one that is recovered after a power cut, before another with the same rows is discarded.
    pub fn secure(&mut self) -> io::Result<()> {
        self.flush()?;
        if self.is_live { self.sync_files() } else { Ok(()) }
    }

    fn sync_files(&self) -> io::Result<()> {
        self.rows.sync_data()?;
        self.journal.sync_data()?;
        sync_directory(folder_of(&self.stem))
    }

    /// Reads the rows back.
    pub fn each_row(&self, channels: usize, mut visit: impl FnMut(&Row) -> io::Result<()>) -> io::Result<()> {
        let written = BufReader::new(File::open(self.rows_path())?).take(self.length);
        let mut rows = written.chain(self.buffer.as_slice());
        let mut line = Vec::new();
        let mut row = Row::default();
        rows.skip_until(b'\n').and(rows.skip_until(b'\n'))?;
        while rows.read_until(b'\n', &mut line)? > 0 && row.read(&line, channels) {
            visit(&row)?;
            line.clear();
        }
        Ok(())
    }

    pub fn rows_path(&self) -> PathBuf {
        self.stem.with_extension("rows")
    }

    fn journal_path(&self) -> PathBuf {
        self.stem.with_extension("journal")
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn span(&self) -> Option<(Fixed, Fixed)> {
        self.span
    }

    /// Removes whatever is left of the draft.
    pub fn discard(&self) {
        remove_all(&self.stem);
    }
}

/// The journal goes last, so that a failure here leaves what the next recorder will clear.
fn remove_all(stem: &Path) {
    let _ = ["rows", "meta", "journal"].into_iter().try_for_each(|extension| remove(&stem.with_extension(extension)));
}
