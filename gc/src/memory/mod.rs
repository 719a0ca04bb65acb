//! Address ranges, side bitmaps, and the memory that the operating system puts behind them.

mod bitmap;
mod linux;
mod region;
mod x86_64;

pub use bitmap::{Bitmap, BitmapWriter};
pub use linux::{HUGE_PAGE, Mapping, available_memory, release, release_beyond, touch, use_small_pages};
pub use region::Region;
pub use x86_64::{CACHE_LINE, prefetch, prefetch_to_write, with_bit_instructions};
