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
    let names: Vec<_> = all.iter().map(|channel| channel.name).collect();
    let label_names = LABELS.map(|label| free_name(label, &names));
    let schema = Arc::new(schema(&names, &label_names)?);

    let units: BTreeMap<_, _> = all.iter().map(|channel| (channel.name, channel.unit)).collect();
    let units = serde_json::to_string(&units)?;
    let metadata = serde_json::to_string(&Standings::of(laps.to_vec()).listing().collect::<Vec<_>>())?;
    let pairs = vec![KeyValue::new(UNITS.into(), units), KeyValue::new(LAPS.into(), metadata)];
    let properties = Arc::new(properties(label_names, pairs));

    PARQUET.write(path, |file| {
        let mut writer = SerializedFileWriter::new(file, schema, properties)?;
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

/// SQL engines ignore case, so a label gives way to a channel such as LAP.
fn free_name(label: &str, channels: &[&str]) -> String {
    let mut name = label.to_owned();
    while channels.iter().any(|channel| channel.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    name
}

fn schema(channels: &[&str], labels: &[String]) -> Result<Type> {
    let mut fields = Vec::new();
    for name in channels {
        let number = Type::primitive_type_builder(name, Physical::DOUBLE).with_repetition(Repetition::OPTIONAL);
        fields.push(Arc::new(number.build()?));
    }
    for name in labels {
        let text = Type::primitive_type_builder(name, Physical::BYTE_ARRAY)
            .with_repetition(Repetition::REQUIRED)
            .with_logical_type(Some(LogicalType::String));
        fields.push(Arc::new(text.build()?));
    }
    Ok(Type::group_type_builder("laps").with_fields(fields).build()?)
}

/// Measurements seldom repeat, so only the labels have a dictionary.
fn properties(labels: [String; LABELS.len()], pairs: Vec<KeyValue>) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_key_value_metadata(Some(pairs))
        .set_dictionary_enabled(false);
    for name in labels {
        properties = properties.set_column_dictionary_enabled(name.into(), true);
    }
    properties.build()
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
