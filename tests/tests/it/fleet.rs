//! Sharing through NATS.
