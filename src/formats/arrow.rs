//! A table as an Arrow IPC file or as Parquet.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::Float64Type;
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use arrow_ipc::writer::FileWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;

use crate::analysis::{Column, Field, Kind, Table};

const BATCH_ROWS: usize = 16_384;

pub fn write_arrow(table: &Table, out: impl Write) -> io::Result<()> {
    let schema = batch(table, 0..0)?.schema();
    let mut writer = FileWriter::try_new(out, &schema).map_err(io::Error::other)?;
    for rows in table.blocks(BATCH_ROWS) {
        (writer.write(&batch(table, rows)?)).map_err(io::Error::other)?;
    }
    writer.finish().map_err(io::Error::other)
}

pub fn write_parquet(table: &Table, out: impl Write + Send) -> io::Result<()> {
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
    let schema = batch(table, 0..0)?.schema();
    let mut writer = ArrowWriter::try_new(out, schema, Some(properties.build()))?;
    for rows in table.blocks(BATCH_ROWS) {
        writer.write(&batch(table, rows)?)?;
        if writer.in_progress_rows() >= 8 * BATCH_ROWS {
            writer.flush()?;
        }
    }
    writer.into_inner()?.flush()
}

fn batch(table: &Table, rows: Range<usize>) -> io::Result<RecordBatch> {
    let columns: Vec<_> = (table.columns.par_iter())
        .map(|column| (&column.name, array(column, rows.clone()), true))
        .collect();
    RecordBatch::try_from_iter_with_nullable(columns).map_err(io::Error::other)
}

fn array(column: &Column, rows: Range<usize>) -> ArrayRef {
    let fields = rows.map(|row| column.get(row));
    macro_rules! only {
        ($variant:ident($value:ident) => $cell:expr) => {
            fields.map(|field| match field {
                Field::$variant($value) => Some($cell),
                _ => None,
            })
        };
    }
    match column.kind {
        Kind::Bool => Arc::new(BooleanArray::from_iter(only!(Bool(flag) => flag))),
        Kind::Int => Arc::new(Int64Array::from_iter(only!(Int(int) => int))),
        Kind::Float => Arc::new(Float64Array::from_iter(only!(Float(float) => float))),
        Kind::Text => Arc::new(StringArray::from_iter(only!(Text(text) => text))),
        Kind::Time => {
            let times = only!(Time(time) => time.as_microsecond());
            Arc::new(TimestampMicrosecondArray::from_iter(times).with_timezone("UTC"))
        }
        Kind::Floats => {
            let lists = only!(Floats(list) => list.iter().copied().map(Some));
            Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(lists))
        }
    }
}
