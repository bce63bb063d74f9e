//! Tests of the public interface.

mod odd_data;
mod page;
mod pixels;
