//! The cloud tools, against a fake service on loopback.
