//! One Parquet table of all rows, with the units and the laps' metadata in the file's own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use lapgate_core::csv::FIXED_CHANNELS;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType};
use parquet::errors::ParquetError;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::columns::Columns;
use super::output::Kind;
use crate::analysis::Standings;
use crate::model::Channel;
use crate::model::row::fixed_numbers;
use crate::store::Lap;
use crate::{Error, Result};

const UNITS: &str = "units";
const LAPS: &str = "laps";
const PARQUET: Kind = Kind { name: "Parquet file", is_ours };

/// A row group holds about this many cells, which bounds the memory.
const GROUP_CELLS: usize = 1 << 20;
/// The columns of text, after the numbers.
const LABELS: [&str; 2] = ["lap", "driver"];

/// A row group as it gathers.
struct Group {
    /// Each column's values, and for each row whether it has one.
    numbers: Vec<(Vec<f64>, Vec<i16>)>,
    labels: [Vec<ByteArray>; LABELS.len()],
}

/// Writes the laps' rows one after another. An unknown value is null, as is a channel that a lap lacks.
pub fn parquet(laps: &[Lap], path: &Path) -> Result<()> {
    let columns = Columns::of(laps)?;
    let all: Vec<_> = FIXED_CHANNELS.into_iter().chain(columns.channels.iter().map(Channel::borrowed)).collect();
    let number =
        |name| Type::primitive_type_builder(name, Physical::DOUBLE).with_repetition(Repetition::OPTIONAL).build();
    // SQL engines ignore case, so a label gives way to a channel such as LAP.
    let labels = LABELS.map(|label| {
        let mut name = label.to_owned();
        while all.iter().any(|channel| channel.name.eq_ignore_ascii_case(&name)) {
            name.push('_');
        }
        name
    });
    let label = |name| {
        Type::primitive_type_builder(name, Physical::BYTE_ARRAY)
            .with_repetition(Repetition::REQUIRED)
            .with_logical_type(Some(LogicalType::String))
            .build()
    };
    let fields = all
        .iter()
        .map(|channel| number(channel.name))
        .chain(labels.iter().map(String::as_str).map(label))
        .map(|field| field.map(Arc::new))
        .collect::<Result<_, _>>()?;
    let schema = Arc::new(Type::group_type_builder("laps").with_fields(fields).build()?);

    let units =
        serde_json::to_string(&all.iter().map(|channel| (channel.name, channel.unit)).collect::<BTreeMap<_, _>>())?;
    let metadata = serde_json::to_string(&Standings::of(laps.to_vec()).listing().collect::<Vec<_>>())?;
    let pairs = vec![KeyValue::new(UNITS.into(), units), KeyValue::new(LAPS.into(), metadata)];
    // Measurements seldom repeat, so a dictionary would only cost time.
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_dictionary_enabled(false);
    let properties = labels
        .into_iter()
        .fold(properties, |properties, name| properties.set_column_dictionary_enabled(name.into(), true));

    PARQUET.write(path, |file| {
        let mut writer =
            SerializedFileWriter::new(file, schema, Arc::new(properties.set_key_value_metadata(Some(pairs)).build()))?;
        let mut group = Group { numbers: vec![Default::default(); all.len()], labels: Default::default() };
        for (lap, places) in laps.iter().zip(&columns.places) {
            let labels = [lap.name(), &lap.metadata.driver].map(ByteArray::from);
            let places: Vec<_> =
                (0..FIXED_CHANNELS.len()).chain(places.iter().map(|place| FIXED_CHANNELS.len() + place)).collect();
            lap.rows()?.each(|row| {
                let index = group.labels[0].len();
                for (&place, &value) in places.iter().zip(fixed_numbers(&row.fixed).iter().chain(&row.values)) {
                    // SQL engines take NaN for a number above all others, which spoils every mean and filter.
                    if value.is_nan() {
                        continue;
                    }
                    let (values, present) = &mut group.numbers[place];
                    values.push(value);
                    present.resize(index, 0);
                    present.push(1);
                }
                group.labels.iter_mut().zip(&labels).for_each(|(column, label)| column.push(label.clone()));
                if index * all.len() >= GROUP_CELLS { group.write(&mut writer) } else { Ok(()) }
            })?;
        }
        group.write(&mut writer)?;
        writer.close()?;
        Ok(())
    })
}

fn is_ours(file: File) -> io::Result<bool> {
    let Ok(footer) = ParquetMetaDataReader::new().parse_and_finish(&file) else { return Ok(false) };
    let pairs = footer.file_metadata().key_value_metadata().into_iter().flatten();
    Ok(pairs.map(|pair| pair.key.as_str()).eq([UNITS, LAPS]))
}

/// The writer wraps the disk's error in words of its own.
impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::Io(match error {
            ParquetError::External(cause) => io::Error::other(cause),
            other => io::Error::other(other),
        })
    }
}

impl Group {
    fn write(&mut self, writer: &mut SerializedFileWriter<&mut File>) -> Result<()> {
        let rows = self.labels[0].len();
        let mut group = writer.next_row_group()?;
        for (values, present) in &mut self.numbers {
            let mut column = group.next_column()?.expect("the schema has every column");
            present.resize(rows, 0);
            column.typed::<DoubleType>().write_batch(values, Some(present), None)?;
            column.close()?;
            values.clear();
            present.clear();
        }
        for labels in &mut self.labels {
            let mut column = group.next_column()?.expect("the schema has every column");
            column.typed::<ByteArrayType>().write_batch(&std::mem::take(labels), None, None)?;
            column.close()?;
        }
        group.close()?;
        Ok(())
    }
}
