//! Each output format has one file. A new one needs a `mod` line, a line in the `formats!` list,
//! and a variant of [`DatasetFormat`].

mod arrow;
mod bin;
mod columns;
mod megatron;
mod parquet;

use super::DatasetFormat;
use super::format::Format;

macro_rules! formats {
    ($($module:ident::$format:ident,)*) => {
        impl DatasetFormat {
            pub const NAMES: &[&str] = &[$(stringify!($module),)*];

            pub fn get(self) -> &'static dyn Format {
                match self { $(Self::$format => &$module::$format,)* }
            }
        }
    };
}

formats! {
    arrow::Arrow,
    parquet::Parquet,
    megatron::Megatron,
    bin::Bin,
}
