//! Hands laps to the tools that engineers already use, as files that never take the place of anything else.

#[cfg(feature = "export")]
mod columns;
#[cfg(feature = "export")]
mod i2_markers;
#[cfg(feature = "export")]
mod i2_names;
#[cfg(feature = "export")]
mod motec;
mod output;
#[cfg(feature = "export")]
mod parquet;

#[cfg(feature = "export")]
pub use self::motec::motec;
pub use self::output::page;
#[cfg(feature = "export")]
pub use self::parquet::parquet;
