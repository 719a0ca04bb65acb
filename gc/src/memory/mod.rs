//! Address ranges, and the memory that the operating system puts behind them.

mod linux;
mod region;

pub use linux::{HUGE_PAGE, Mapping, physical_memory};
pub use region::Region;
