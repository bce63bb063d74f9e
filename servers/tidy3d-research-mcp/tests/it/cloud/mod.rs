//! The cloud tools against a loopback fake of the service. The real service is never contacted.

mod budget;
mod faults;
mod guards;
mod key;
mod service;
mod studies;
mod tasks;
